# What every pod of the project shares. See docs/guides/deploy.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pagemill-settings
data:
  GATEWAY_URL: http://pagemill-gateway:8100
  STORE: s3://bucket/store
  SOURCE: s3://bucket/crawl/
  REVIEW_URL: http://127.0.0.1:3100 # as a browser reaches the service pagemill-review
---
# Copies of the sources that cannot be read by ranges. One pod makes each, and the others read it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pagemill-spool
spec:
  accessModes: [ReadWriteMany] # with file locks, as NFS 4 has
  resources:
    requests: {storage: 100Gi}
