# For `kubectl debug --custom`: what dotprof needs in a pod that is running already.
---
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
