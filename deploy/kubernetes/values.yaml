# Values for Dagster's Helm chart: each run is a pod, and every pod attaches to the one gateway. See docs/guides/deploy.md.
telemetry: {enabled: false}

# The chart's default password is `test`, so the database is your own, and its password a secret that you make.
generatePostgresqlPasswordSecret: false
global:
  postgresqlSecretName: pagemill-postgres
postgresql:
  enabled: false
  postgresqlHost: postgres.example.com
  postgresqlUsername: pagemill
  postgresqlDatabase: dagster # not that of POSTGRES_URL, or the daemon would fail a Job's runs for having no pod
  postgresqlScheme: postgresql+psycopg2 # the driver in the image, which is no longer the default of SQLAlchemy

dagster-user-deployments:
  enabled: true
  deployments:
    - name: pagemill
      image: {repository: registry.example.com/pagemill, tag: "0.1.0", pullPolicy: IfNotPresent}
      dagsterApiGrpcArgs: [--module-name, pagemill.pipelines.definitions]
      port: 3030
      includeConfigInLaunchedRuns: {enabled: true}
      envConfigMaps:
        - name: pagemill-settings # in shared.yaml
      envSecrets:
        - name: pagemill # GATEWAY_KEY, POSTGRES_URL, PAGEMILL_API_KEY and the AWS_* variables
      volumes:
        - name: project
          configMap: {name: pagemill-project}
        - name: spool
          persistentVolumeClaim: {claimName: pagemill-spool}
      volumeMounts:
        - {name: project, mountPath: /project/pagemill.yaml, subPath: pagemill.yaml, readOnly: true}
        - {name: spool, mountPath: /project/.pagemill/spool}
      podSecurityContext: {fsGroup: 1000} # It makes the spool writable for the image's user.
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {cpu: "2"} # A run starts as many converters as this allows.

runLauncher:
  type: K8sRunLauncher
  config:
    k8sRunLauncher:
      runK8sConfig:
        podSpecConfig:
          securityContext: {fsGroup: 1000}

dagsterDaemon:
  runCoordinator:
    enabled: true
    type: QueuedRunCoordinator
    config:
      queuedRunCoordinator: {maxConcurrentRuns: 6, dequeueIntervalSeconds: 1}
  runMonitoring: {enabled: true, pollIntervalSeconds: 15, maxResumeRunAttempts: 0}
  runRetries: {enabled: true, maxRetries: 3}

pythonLogs:
  managedPythonLoggers: [pagemill]
  pythonLogLevel: INFO
