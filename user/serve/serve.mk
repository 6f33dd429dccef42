LIBRARIES += -levent_extra -levent_core
