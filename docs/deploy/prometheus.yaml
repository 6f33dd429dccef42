# For Prometheus's configuration file.
---
scrape_configs:
  - job_name: dotprof
    honor_labels: true  # pod, namespace and container are the profiled process's
    static_configs:
      - targets: ["localhost:7117"]
