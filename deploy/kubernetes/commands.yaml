# Pagemill's own commands, each in a pod like a run's. See docs/guides/deploy.md.
apiVersion: v1
kind: List
items:
  # It never starts by itself: kubectl create job NAME --from cronjob/pagemill-run
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: pagemill-run}
    spec:
      schedule: "0 3 * * *"
      suspend: true
      concurrencyPolicy: Forbid
      jobTemplate:
        spec:
          backoffLimit: 2 # Each try goes on from where the last one stopped.
          template:
            spec:
              <<: &pod
                automountServiceAccountToken: false
                enableServiceLinks: false
                securityContext: {fsGroup: 1000}
                volumes:
                  - {name: project, configMap: {name: pagemill-project}}
                  - {name: spool, persistentVolumeClaim: {claimName: pagemill-spool}}
              restartPolicy: Never
              containers:
                - <<: &container
                    name: pagemill
                    image: registry.example.com/pagemill:0.1.0
                    envFrom: [{configMapRef: {name: pagemill-settings}}, {secretRef: {name: pagemill}}]
                    volumeMounts:
                      - {name: project, mountPath: /project/pagemill.yaml, subPath: pagemill.yaml, readOnly: true}
                      - {name: spool, mountPath: /project/.pagemill/spool}
                  args: [pagemill, run]
                  resources:
                    requests: {cpu: "2", memory: 4Gi}
                    limits: {cpu: "4"}

  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: pagemill-retire}
    spec:
      schedule: "0 4 * * 0"
      concurrencyPolicy: Forbid
      jobTemplate:
        spec:
          template:
            spec:
              <<: *pod
              restartPolicy: Never
              containers:
                - <<: *container
                  args: [pagemill, retire, --older-than-days, "30"]

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: pagemill-review}
    spec:
      selector:
        matchLabels: &review {app.kubernetes.io/name: pagemill-review}
      template:
        metadata: {labels: *review}
        spec:
          <<: *pod
          containers:
            - <<: *container
              args: [pagemill, review, --host, 0.0.0.0, --port, "3100"]
              ports: [{name: http, containerPort: 3100}]
              readinessProbe:
                tcpSocket: {port: http}

  - apiVersion: v1
    kind: Service
    metadata: {name: pagemill-review}
    spec:
      type: ClusterIP
      selector: *review
      ports: [{name: http, port: 3100, targetPort: http}]
