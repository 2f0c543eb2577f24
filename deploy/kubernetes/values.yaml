# Values for Dagster's Helm chart: each run is a pod, and every pod attaches to the one gateway. See docs/deploy.md.
telemetry: {enabled: false}

# The chart's default password is `test`, so the database is your own, and its password a secret that you make.
generatePostgresqlPasswordSecret: false
global:
  postgresqlSecretName: pagemill-postgres
postgresql:
  enabled: false
  postgresqlHost: postgres.example.com
  postgresqlUsername: pagemill
  postgresqlDatabase: pagemill
  postgresqlScheme: postgresql+psycopg2 # the driver in the image, which is no longer the default of SQLAlchemy

dagster-user-deployments:
  enabled: true
  deployments:
    - name: pagemill
      image: {repository: registry.example.com/pagemill, tag: "0.1.0", pullPolicy: IfNotPresent}
      dagsterApiGrpcArgs: [--module-name, pagemill.pipelines.definitions]
      port: 3030
      includeConfigInLaunchedRuns: {enabled: true}
      env:
        - {name: GATEWAY_URL, value: "http://pagemill-gateway:8100"}
        - {name: STORE, value: "s3://bucket/store"}
        - {name: SOURCE, value: "s3://bucket/crawl/"}
      envSecrets:
        - name: pagemill # GATEWAY_KEY and the AWS_* variables
      volumes:
        - name: project
          configMap: {name: pagemill-project}
      volumeMounts:
        - {name: project, mountPath: /project/pagemill.yaml, subPath: pagemill.yaml, readOnly: true}
      resources:
        requests: {cpu: "1", memory: 2Gi}

runLauncher:
  type: K8sRunLauncher

dagsterDaemon:
  runCoordinator:
    enabled: true
    type: QueuedRunCoordinator
    config:
      queuedRunCoordinator: {maxConcurrentRuns: 6, dequeueIntervalSeconds: 1}
  runMonitoring: {enabled: true, pollIntervalSeconds: 15, maxResumeRunAttempts: 0}
  runRetries: {enabled: true, maxRetries: 3}
  env:
    - {name: DAGSTER_SENSOR_GRPC_TIMEOUT_SECONDS, value: "3600"}
    - {name: DAGSTER_SCHEDULE_GRPC_TIMEOUT_SECONDS, value: "3600"}

pythonLogs:
  managedPythonLoggers: [pagemill]
  pythonLogLevel: INFO
