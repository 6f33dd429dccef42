CLANG ?= clang
BPFTOOL ?= $(or $(shell scripts/find-bpftool),bpftool)
CFLAGS ?= -O2 -g -flto=auto
BUILD ?= build
ARCH ?= $(if $(filter aarch64,$(shell uname -m)),arm64,x86)

# The tests set this to -Werror. A newer compiler's warnings must not stop a user's build.
WERROR ?=
WARNINGS := -Wall -Wextra $(WERROR) -Wshadow -Wformat=2 -Wmissing-prototypes -Wvla
USER_FLAGS := -std=c11 -D_GNU_SOURCE -Iuser -I. -isystem $(BUILD)/generated
BPF_FLAGS := -std=gnu11 -target bpf -mcpu=v2 -D__TARGET_ARCH_$(ARCH) -I.
HARDENING := -fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2 -fPIE \
    $(if $(filter arm64,$(ARCH)),-mbranch-protection=standard,-fcf-protection)
SANITIZERS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
LIBRARIES := -lbpf -ldw -lelf -llzma -lz -liberty -ljansson -lseccomp -pthread

SOURCES := $(wildcard user/*/*.c user/*/*/*.c user/runtimes/coreclr/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/release/%.o)
SANITIZED := $(SOURCES:%.c=$(BUILD)/sanitized/%.o)
UNIT_SOURCES := $(wildcard tests/unit/*.c tests/unit/*/*.c)
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/sanitized/%.o)
SKELETON := $(BUILD)/generated/dotprof.skel.h
TEST_C := $(UNIT_SOURCES) $(wildcard tests/workloads/*.c tests/tools/*.c)
TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(SOURCES) $(TEST_C) bpf/dotprof.bpf.c)
HEADERS := $(shell find bpf vmlinux user tests -name '*.h')

.PHONY: all test-programs tidy clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/dotprof
test-programs: $(BUILD)/dotprof $(BUILD)/dotprof-sanitized $(BUILD)/unit-tests $(TOOLS)
tidy: $(TIDY_STAMPS)

$(BUILD)/dotprof: $(OBJECTS)
	$(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/dotprof-sanitized: $(SANITIZED)
	$(CC) $(SANITIZERS) -o $@ $^ $(LIBRARIES)

$(BUILD)/sanitized/dotprof.a: $(filter-out %/main.o,$(SANITIZED))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/sanitized/dotprof.a
	$(CC) $(SANITIZERS) -o $@ $^ $(LIBRARIES) -lcmocka

# ASan's shadow memory rules out the limit that this one tries.
$(BUILD)/tools/sandbox_limits: $(BUILD)/release/tests/tools/sandbox_limits.o \
    $(filter $(BUILD)/release/user/base/% $(BUILD)/release/user/system/%,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/tools/%: $(BUILD)/sanitized/tests/tools/%.o $(BUILD)/sanitized/dotprof.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -o $@ $^ $(LIBRARIES)

$(BUILD)/release/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(HARDENING) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(SANITIZERS) -MD -MP -c -o $@ $<

$(BUILD)/generated/dotprof.bpf.o: bpf/dotprof.bpf.c $(filter bpf/% vmlinux/%,$(HEADERS))
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -Wall -Wextra $(WERROR) -O2 -g -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(SKELETON): $(BUILD)/generated/dotprof.bpf.o
	$(BPFTOOL) gen skeleton $< name dotprof_bpf > $@
	sed -i -e '1i // NOLINTBEGIN' -e '$$a // NOLINTEND' $@

$(BUILD)/tidy/%.ok: %.c $(HEADERS) .clang-tidy | $(SKELETON)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(if $(filter bpf/%,$<),$(BPF_FLAGS),$(USER_FLAGS)) -fno-caret-diagnostics
	@touch $@

# A part with rules or libraries of its own keeps them next to its sources.
include $(sort $(shell find user scripts tests -name '*.mk'))

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(SANITIZED:.o=.d) $(UNIT_OBJECTS:.o=.d) $(wildcard $(BUILD)/sanitized/tests/tools/*.d)
