#include "process/procfs.h"
#include "tests/unit/unit.h"

TEST(a_mono_application_is_the_first_argument_that_is_no_option)
{
    assert_span(mono_application_name(BYTES("mono\0--debug\0/a/Kiosk.exe\0b.exe\0")), "Kiosk");
    assert_span(mono_application_name(BYTES("mono\0--config\0x.exe\0-O=all\0A.dll\0")), "A");
    assert_span(mono_application_name(BYTES("cli\0login\0secret.exe\0")), "");
}
