# For `kubectl debug --custom`: what dotprof needs in a pod that is running already.
---
securityContext:
  runAsUser: 0
  runAsNonRoot: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    # DAC_OVERRIDE opens the diagnostics socket, for allocations, exceptions and lock waits.
    add: [SYS_ADMIN, PERFMON, SYS_PTRACE, DAC_OVERRIDE, IPC_LOCK]
  seccompProfile:
    type: RuntimeDefault
  # SELinux's usual type for containers may not use BPF or perf events.
  seLinuxOptions:
    type: spc_t
