# The flame graph's page, with its style and scripts put in place, as bytes for html.c.
PAGE := user/export/page
# Each comes after those that it imports.
PAGE_SCRIPTS := $(addprefix $(PAGE)/,dom.js quantity.js address.js stacks.js profile.js tree.js \
	colours.js flame.js table.js method.js timeline.js findings.js search.js scene.js \
	serving.js keys.js main.js)

$(BUILD)/generated/page.html: $(PAGE)/embed.sh $(PAGE)/page.html $(PAGE)/page.css $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	bash $^ > $@

$(BUILD)/generated/page.inc: $(BUILD)/generated/page.html
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@

$(foreach kind,release sanitized,$(BUILD)/$(kind)/user/export/html.o) \
	$(BUILD)/tidy/user/export/html.ok: $(BUILD)/generated/page.inc
