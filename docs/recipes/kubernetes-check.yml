# Runs the check inside the cluster before a rollout, so that no payload leaves it.
#
# Each image has the application in /app and its environment in /app/.venv, on the same base Python. The new image
# also has upgrade-check on its PATH, in an environment of its own. The claim must allow ReadWriteMany.
#
#   kubectl apply -f kubernetes-check.yml
#   kubectl wait --for=condition=complete --timeout=1h job/upgrade-check-parts
#   kubectl patch job/upgrade-check-merge -p '{"spec": {"suspend": false}}'
#
# Roll out if upgrade-check-merge completes. Its log is the report. Delete both Jobs before the next check.
apiVersion: batch/v1
kind: Job
metadata:
  name: upgrade-check-parts
spec:
  completionMode: Indexed
  completions: 2 # the same number is in --partition and in the merge
  parallelism: 2
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      initContainers:
        - name: baseline
          image: registry.example.com/shop:v1
          command: [sh, -c, cp -a /app/. /baseline/]
          volumeMounts:
            - { name: baseline, mountPath: /baseline }
      containers:
        - name: check
          image: registry.example.com/shop:v2
          workingDir: /app
          envFrom:
            - secretRef: { name: upgrade-check } # DBOS_SYSTEM_DATABASE_URL, or Temporal's variables
          command:
            - sh
            - -c
            # A part has done its work once it has a report. The merge gives the verdict.
            - |
              part=`expr "$JOB_COMPLETION_INDEX" + 1`
              rm -f "/reports/part-$part.json"
              upgrade-check --worker "python worker.py" --python /app/.venv/bin/python --build-id v2 \
                --baseline-source /baseline --baseline-python /baseline/.venv/bin/python --baseline-build v1 \
                --partition "$part/2" --format json --output "/reports/part-$part.json"
              test -f "/reports/part-$part.json"
          volumeMounts:
            - { name: baseline, mountPath: /baseline }
            - { name: reports, mountPath: /reports }
      volumes:
        - { name: baseline, emptyDir: {} }
        - { name: reports, persistentVolumeClaim: { claimName: upgrade-check-reports } }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: upgrade-check-merge
spec:
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: merge
          image: registry.example.com/shop:v2
          command: [upgrade-check, report, /reports/part-1.json, /reports/part-2.json]
          volumeMounts:
            - { name: reports, mountPath: /reports }
      volumes:
        - { name: reports, persistentVolumeClaim: { claimName: upgrade-check-reports } }
