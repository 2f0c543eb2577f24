# The gateway and its vLLM replicas, in one pod on the GPU node. See docs/guides/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pagemill-gateway
spec:
  replicas: 1 # A second gateway would be a second limit. Raise REPLICAS and the GPUs instead.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: pagemill-gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pagemill-gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: gateway
          image: registry.example.com/pagemill-gpu:0.1.0
          args: [pagemill, server, start, main, --foreground, --host, 0.0.0.0, --port, "8100"]
          env:
            - {name: PAGEMILL_PROJECT, value: /project/gateway.yaml}
            - {name: MODEL, value: Qwen/Qwen3.5-4B}
            - {name: REPLICAS, value: "1"}
            - name: GATEWAY_KEY
              valueFrom:
                secretKeyRef: {name: pagemill, key: GATEWAY_KEY}
          ports:
            - {name: http, containerPort: 8100}
          # The gateway restarts its replicas by itself and queues requests meanwhile, so only its port is probed.
          startupProbe:
            tcpSocket: {port: http}
            failureThreshold: 60
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: "4", memory: 24Gi}
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: state, mountPath: /project/.pagemill, subPath: replies}
            - {name: state, mountPath: /root/.cache, subPath: models}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: pagemill-gateway}
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 8Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pagemill-gateway
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: pagemill-gateway
spec:
  type: ClusterIP
  selector: {app.kubernetes.io/name: pagemill-gateway}
  ports:
    - {name: http, port: 8100, targetPort: http}
