# make install, uninstall, deb, dist and image. docs/guides/deploy.md describes what they make.
PREFIX ?= /usr/local
BUILDER ?= $(firstword $(notdir $(shell command -v buildah; command -v podman)) docker)
VERSION := $(shell sed -n 's/.*DOTPROF_VERSION "\(.*\)"/\1/p' user/base/version.h)
IMAGE ?= localhost/dotprof:$(VERSION)

STAGE = $(abspath $(BUILD))/stage
DIST = dotprof-$(VERSION)-linux-$(if $(filter arm64,$(ARCH)),aarch64,x86_64)
PROGRAM = $(BUILD)/dotprof
PLUG_INS = $(BUILD)/libmono-profiler-dotprof.so
TOP = $(DESTDIR)$(PREFIX)
MANUAL = $(TOP)/share/man/man1/dotprof.1
BASH_COMPLETION = $(TOP)/share/bash-completion/completions/dotprof
ZSH_DIRECTORY ?= share/zsh/site-functions
ZSH_COMPLETION = $(TOP)/$(ZSH_DIRECTORY)/_dotprof
UNIT = $(TOP)/lib/systemd/system/dotprof.service

# Under sudo, a file in between would leave a part of the build directory to root.
install_output = install -D -m 644 /dev/null "$(2)" && $(1) > "$(2)"

tidy: $(BUILD)/tidy/scripts/packaging/launcher.ok

.PHONY: install uninstall deb dist image image-root

install: $(PROGRAM) $(PLUG_INS)
	install -D -m 755 $(PROGRAM) "$(TOP)/bin/dotprof"
	$(foreach file,$(PLUG_INS),install -D -m 644 -t "$(TOP)/lib" $(file))
	$(call install_output,$(PROGRAM) manual,$(MANUAL))
	$(call install_output,$(PROGRAM) completion bash,$(BASH_COMPLETION))
	$(call install_output,$(PROGRAM) completion zsh,$(ZSH_COMPLETION))
	$(call install_output,sed 's|^ExecStart=/usr|ExecStart=$(PREFIX)|' scripts/packaging/dotprof.service,$(UNIT))
	for file in README.md LICENSE $$(find docs -type f); do \
	    install -D -m 644 $$file "$(TOP)/share/doc/dotprof/$$file" || exit; done

uninstall:
	rm -f "$(TOP)/bin/dotprof" "$(MANUAL)" "$(BASH_COMPLETION)" "$(ZSH_COMPLETION)" "$(UNIT)" \
	    $(foreach file,$(notdir $(PLUG_INS)),"$(TOP)/lib/$(file)")
	rm -rf "$(TOP)/share/doc/dotprof"

deb: $(PROGRAM) $(PLUG_INS)
	rm -rf $(STAGE)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(STAGE)/deb ZSH_DIRECTORY=share/zsh/vendor-completions
	scripts/packaging/build-deb $(STAGE)/deb $(VERSION) $(BUILD)

$(BUILD)/launcher: $(BUILD)/release/scripts/packaging/launcher.o
	$(CC) $(CFLAGS) -static-pie -Wl,-z,relro,-z,now $(LDFLAGS) -o $@ $^

dist: $(PROGRAM) $(BUILD)/launcher $(PLUG_INS)
	rm -rf $(STAGE)/$(DIST)
	$(MAKE) install PREFIX=/usr/local TOP=$(STAGE)/$(DIST)
	scripts/packaging/bundle-libraries $(STAGE)/$(DIST) $(BUILD)/launcher
	tar -C $(STAGE) --owner=0 --group=0 --sort=name -czf $(BUILD)/$(DIST).tar.gz $(DIST)

image-root: $(PROGRAM) $(PLUG_INS)
	scripts/packaging/stage-image $(STAGE)/image $^

image: image-root
	$(BUILDER) build -f scripts/packaging/Containerfile --build-arg VERSION=$(VERSION) -t $(IMAGE) $(STAGE)/image
