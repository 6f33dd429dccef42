# dotprof next to one service. Open http://localhost:7117/
---
services:
  shop:
    image: localhost/shop:1.0  # your service, unchanged
  dotprof:
    image: localhost/dotprof:0.1.0  # from `make image`
    pid: service:shop
    restart: unless-stopped  # it ends with the service's PID namespace
    read_only: true
    cap_drop: [ALL]
    cap_add: [SYS_ADMIN, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, IPC_LOCK]
    security_opt:
      - no-new-privileges:true
      - label=type:spc_t  # SELinux's usual type for containers may not use BPF or perf events
    environment:
      DOTPROF_LISTEN: 0.0.0.0:7117
      DOTPROF_LABEL: service_name=shop
    ports: ["127.0.0.1:7117:7117"]
