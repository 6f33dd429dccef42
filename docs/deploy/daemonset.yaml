# dotprof on every node. It pushes to Pyroscope, and serves metrics and profiles with a token:
#   kubectl create namespace dotprof
#   kubectl label namespace dotprof pod-security.kubernetes.io/enforce=privileged
#   kubectl -n dotprof create secret generic dotprof --from-literal=token="$(openssl rand -hex 16)"
#   kubectl -n dotprof apply -f daemonset.yaml
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: dotprof
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: dotprof
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dotprof
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: dotprof
          image: localhost/dotprof:0.1.0  # from `make image`; push it to your registry
          env:
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: DOTPROF_LABEL
              value: node=$(NODE)
            - name: DOTPROF_PUSH
              value: http://pyroscope.pyroscope.svc:4040
            - name: DOTPROF_LISTEN
              value: "*:7117"  # IPv4 and IPv6
            - name: DOTPROF_TOKEN_FILE
              value: /etc/dotprof/token
          ports:
            - name: http
              containerPort: 7117
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            failureThreshold: 30
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 10
            periodSeconds: 30
            failureThreshold: 6
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 1Gi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, IPC_LOCK]
            seccompProfile:
              type: RuntimeDefault
            # The default profiles of both keep a container from reading other processes.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: token
              mountPath: /etc/dotprof
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: dotprof
