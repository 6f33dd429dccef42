/* For the traces of threads that a look has found off the CPU. */
#pragma once

#include "model/model.h"
#include "model/wait_kind.h"

/* The same labels with another `wait`, unless the user has given one. */
labels_id offcpu_with_kind(struct model *model, labels_id id, enum wait_kind kind);
