# Every libFuzzer target in one program. CI's is quick to build, and the long runs' quick to run.
FUZZ_FLAGS := -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all -fno-sanitize-coverage=stack-depth \
	-Wall -Wextra -Werror -Wno-missing-field-initializers
FUZZ_TARGETS := $(addprefix tests/fuzz/,code.c main.c managed.c memory.c native.c profile.c text.c)
FUZZED := $(filter-out $(foreach part,capture cli doctor events serve watch,user/$(part)/%) \
	user/profile/profile_sink.c,$(SOURCES)) user/serve/query.c

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(wildcard tests/fuzz/*.c))

$(BUILD)/fuzz/fuzz: $(patsubst %.c,$(BUILD)/fuzz/%.o,$(FUZZ_TARGETS) $(FUZZED))
$(BUILD)/fuzz-fast/fuzz: $(patsubst %.c,$(BUILD)/fuzz-fast/%.o,$(FUZZ_TARGETS) $(FUZZED))
$(BUILD)/fuzz/fuzz $(BUILD)/fuzz-fast/fuzz:
	$(CLANG) -fsanitize=address,undefined,fuzzer -o $@ $^ $(LIBRARIES)

$(BUILD)/fuzz/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CLANG) $(USER_FLAGS) $(FUZZ_FLAGS) -O0 -MD -MP -c -o $@ $<

$(BUILD)/fuzz-fast/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CLANG) $(USER_FLAGS) $(FUZZ_FLAGS) -O2 -MD -MP -c -o $@ $<

$(BUILD)/fuzz/user/export/html.o $(BUILD)/fuzz-fast/user/export/html.o: $(BUILD)/generated/page.inc

-include $(foreach kind,fuzz fuzz-fast,$(patsubst %.c,$(BUILD)/$(kind)/%.d,$(FUZZ_TARGETS) $(FUZZED)))
