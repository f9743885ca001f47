# Watches the runs that are left on old builds, and alerts if one is stranded or if the watch has gone stale.
#
# The image has the application's repository in /app, with its release tags and git, and its environment in /app/.venv.
# It also has upgrade-check on its PATH, in an environment of its own. The monitor and the rules need the Prometheus Operator.
#
#   kubectl apply -f kubernetes-watch.yml
#   kubectl port-forward deployment/upgrade-check-watch 9464    # the report is then at localhost:9464
apiVersion: apps/v1
kind: Deployment
metadata:
  name: upgrade-check-watch
spec:
  replicas: 1
  selector:
    matchLabels: { app: upgrade-check-watch }
  template:
    metadata:
      labels: { app: upgrade-check-watch }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: watch
          image: registry.example.com/shop-with-history:v2
          workingDir: /app
          envFrom:
            - secretRef: { name: upgrade-check } # DBOS_SYSTEM_DATABASE_URL, or Temporal's variables
          command:
            - upgrade-check
            - watch
            - --worker=python worker.py
            - --python=/app/.venv/bin/python
            - --baseline-ref=release-{build}
            - --build-id=v2
            - --every=60
            - --listen=0.0.0.0:9464
          ports:
            - { name: http, containerPort: 9464 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          livenessProbe: # not /healthz, since a restart does not end a store's outage
            tcpSocket: { port: http }
            initialDelaySeconds: 10
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: upgrade-check-watch
spec:
  selector:
    matchLabels: { app: upgrade-check-watch }
  podMetricsEndpoints:
    - port: http
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: upgrade-check-watch
spec:
  groups:
    - name: upgrade-check
      rules:
        - alert: WorkflowRunsAreStranded
          expr: upgrade_check_stranded_runs > 0
          for: 10m
          labels: { severity: critical }
          annotations:
            summary: Some runs are on a build that has no worker. Start one, or move the runs with upgrade-check plan.
        - alert: UpgradeCheckIsStale
          expr: upgrade_check_stale == 1 or absent(upgrade_check_stale)
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The watch has no fresh result. Its log says why.
