MONO_MODULE := $(BUILD)/libmono-profiler-dotprof.so

all test-programs: $(MONO_MODULE)
tidy: $(BUILD)/tidy/user/runtimes/mono/module/profiler.ok

# Mono's own symbols stay undefined. Calls to probe points are never optimized away, since another
# library might replace them. A probe point must start with its nop, and not endbr64.
$(MONO_MODULE): user/runtimes/mono/module/profiler.c $(wildcard user/runtimes/mono/module/*.h)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(filter-out -fPIE,$(HARDENING)) $(CFLAGS) -fPIC -shared \
		$(if $(filter x86,$(ARCH)),-fcf-protection=none) -fsemantic-interposition -Wl,-z,relro,-z,now -o $@ $<
