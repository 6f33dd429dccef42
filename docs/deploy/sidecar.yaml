# dotprof next to one service. It sees that pod's processes and no others.
#   kubectl port-forward deployment/shop 7117    # then open http://localhost:7117/
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
    spec:
      shareProcessNamespace: true
      containers:
        - name: shop
          image: localhost/shop:1.0  # your service, unchanged
        - name: dotprof
          image: localhost/dotprof:0.1.0  # from `make image`; push it to your registry
          env:
            - name: POD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: DOTPROF_LABEL
              value: pod=$(POD),namespace=$(NAMESPACE)
          resources:
            requests:
              cpu: 20m
              memory: 192Mi
            limits:
              memory: 512Mi
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, IPC_LOCK]
            seccompProfile:
              type: RuntimeDefault
            # SELinux's usual type for containers may not use BPF or perf events.
            seLinuxOptions:
              type: spc_t
