# For Parca's configuration file. dotprof has none of the four Go profiles that are off here.
---
scrape_configs:
  - job_name: dotprof
    scrape_interval: 10s
    static_configs:
      - targets: ["localhost:7117"]
    # Not `params`: with service discovery, Parca adds to those again and again.
    relabel_configs:
      # Each answer starts where the previous one ended.
      - {target_label: __param_client, replacement: parca}
      # Parca drops the labels of samples, so these become frames.
      - {target_label: __param_frames, replacement: "namespace,pod,process,endpoint,type"}
    profiling_config:
      pprof_config:
        memory: {enabled: false}
        block: {enabled: false}
        mutex: {enabled: false}
        goroutine: {enabled: false}
        process_cpu: {enabled: true, delta: true, path: /debug/pprof/profile}
        gc: {enabled: true, delta: true, path: /debug/pprof/gc}
        loh: {enabled: true, delta: true, path: /debug/pprof/loh}
