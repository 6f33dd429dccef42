/* The name of a pod's workload, from the pod's name alone: no API server is asked. */
#pragma once

#include "base/span.h"

/* Without what a Deployment, DaemonSet, StatefulSet, Job or CronJob adds. Else the whole name. */
struct span workload_of(struct span pod);
