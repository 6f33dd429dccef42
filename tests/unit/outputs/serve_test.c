#include "serve/flight_recorder.h"
#include "serve/history.h"
#include "serve/http_server.h"
#include "serve/process_metrics.h"
#include "serve/secret.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <unistd.h>

TEST(only_names_that_dotprof_would_choose_are_its_own)
{
    assert_true(directory_name_is_own("dotprof-20260102T030405.678Z.pb.gz"));
    assert_true(directory_name_is_own("dotprof-20260102T030405.678Z-gc-pause.pb.gz"));
    static const char *const others[] = {"",
                                         "dotprof.pb.gz",
                                         "dotprof-20260102T030405.678Z",
                                         "dotprof-20260102T030405.678Z-.pb.gz",
                                         "dotprof-20260102T030405.678Z-keep.pb.gz",
                                         "dotprof-20260102T030405.678Z-cpu2.pb.gz",
                                         "dotprof-20260102T030405.678Z.pb.gz.bak",
                                         "dotprof-########T######.###Z.pb.gz"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(directory_name_is_own(others[i]));
}

TEST(an_address_is_on_loopback_unless_it_says_otherwise)
{
    static const char *const local[] = {"7117", ":7117", "localhost:7117", "127.0.0.1:7117"},
                             *const bad[] = {"", ":", "65536", "shop:80", "::1", "[::1]", "[]:1"};
    union socket_address address;
    for (size_t i = 0; i < COUNT_OF(local); i++) {
        assert_true(socket_address_read(local[i], &address));
        assert_int_equal(ntohl(address.v4.sin_addr.s_addr), INADDR_LOOPBACK);
        assert_int_equal(ntohs(address.v4.sin_port), 7117);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(socket_address_read(bad[i], &address));
    assert_true(socket_address_read("0.0.0.0:1", &address));
    assert_int_equal(address.v4.sin_addr.s_addr, INADDR_ANY);
    assert_true(socket_address_read("*:1", &address));
    assert_true(IN6_IS_ADDR_UNSPECIFIED(&address.v6.sin6_addr) && !address.v4.sin_addr.s_addr);
    assert_true(socket_address_read("[::1]:1", &address));
    assert_true(IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr));
}

TEST(a_token_must_match_whole)
{
    assert_true(secret_authorizes(BYTES("a:b"), "bearer a:b"));
    assert_true(secret_authorizes(BYTES("a:b"), "Basic dTphOmI="));
    static const char *const wrong[] = {
        "",          "a:b", "Bearer ", "Bearer a:", "Bearer a:bc", "Basic YTpi", "Basic dTph!OmI=",
        "Digest a:b"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(secret_authorizes(BYTES("a:b"), wrong[i]));
    assert_false(secret_authorizes(BYTES(""), "Bearer "));
}

struct slice {
    const char *type;
    int64_t value, pid, pause, duration;
};

static struct profile make_slice(struct slice slice)
{
    struct profile profile = {.duration = slice.duration};
    uint32_t name = profile_add_text(&profile, slice.type);
    assert_true(profile_add_type(&profile, (struct profile_value_type){name, name}));
    uint32_t function = profile_add_function(&profile, (struct profile_function){.name = name});
    uint32_t location =
        profile_add_location(&profile, (struct profile_location){.function = function});
    struct profile_label labels[] = {{profile_add_text(&profile, "pid"), 0, slice.pid},
                                     {profile_add_text(&profile, "pause"), 0, slice.pause}};
    uint32_t id = profile_add_sample(&profile, (struct profile_sample){labels, 2, &location, 1});
    *profile_values(&profile, id) = slice.value;
    return profile;
}

static enum dump_reason check(struct flight_recorder *recorder, int64_t now, struct slice slice)
{
    SCOPED_BUFFER(details);
    struct profile profile = make_slice(slice);
    enum dump_reason occasion = flight_recorder_check(recorder, &profile, now, &details);
    profile_free(&profile);
    return occasion;
}

TEST(a_pause_must_be_longer_than_the_limit_and_dumps_are_spaced)
{
    struct flight_recorder recorder = {
        .options = &(struct dump_options){.longest_pause = 200, .interval = 60}};
    struct slice at_limit = {"gc_pauses", 1, 7, .pause = 200}, beyond = at_limit;
    beyond.pause++;
    assert_int_equal(check(&recorder, 1, at_limit), DUMP_NONE);
    assert_int_equal(check(&recorder, 2, beyond), DUMP_ON_GC_PAUSE);
    assert_int_equal(check(&recorder, 61, beyond), DUMP_NONE);
    assert_int_equal(check(&recorder, 62, beyond), DUMP_ON_GC_PAUSE);
    assert_int_equal(recorder.suppressed, 1);
}

TEST(cpu_use_is_one_processs_over_several_seconds)
{
    struct flight_recorder recorder = {.options = &(struct dump_options){.cpu_percent = 80}};
    struct slice first = {"cpu", 2 * SECOND, 7, .duration = 2 * SECOND}, second = first;
    second.pid++;
    assert_int_equal(check(&recorder, 1, first), DUMP_NONE);
    assert_int_equal(check(&recorder, 2, second), DUMP_NONE);
    assert_int_equal(check(&recorder, 3, first), DUMP_NONE);
    assert_int_equal(check(&recorder, 4, first), DUMP_ON_CPU);
    flight_recorder_free(&recorder);
}

TEST(history_says_when_it_has_forgotten_the_start)
{
    struct history history = {0};
    for (int64_t time = 1; time <= 4; time++) {
        struct profile slice = make_slice((struct slice){"cpu", 1 << time, .pid = 7});
        history_add(&history, &slice, time);
        profile_free(&slice);
    }
    history_forget(&history, 2);
    for (int64_t since = 1; since <= 3; since++) {
        struct profile sum = {0};
        assert_true(history_merge(&history, since, &sum));
        assert_int_equal(*profile_values(&sum, 1), since < 3 ? 8 + 16 : 16);
        assert_int_equal(sum.comments.count, since < 2);
        profile_free(&sum);
    }
    history_free(&history);
}

TEST(metrics_of_a_process_outlive_it_for_a_while)
{
    static const struct labels none;
    struct process_metrics metrics = {.given = &none};
    int64_t pids[] = {getpid(), INT_MAX};
    for (size_t i = 0; i < COUNT_OF(pids); i++) {
        struct profile slice = make_slice((struct slice){"gc_pauses", 3, pids[i], .pause = SECOND});
        process_metrics_add(&metrics, &slice, SECOND);
        profile_free(&slice);
    }
    SCOPED_BUFFER(text);
    process_metrics_add(&metrics, &(struct profile){0}, 100 * SECOND);
    process_metrics_write(&metrics, &text);
    assert_true(span_contains(buffer_span(&text), "{pid=\"2147483647\",le=\"0.5\"} 0\n"));
    assert_true(span_contains(buffer_span(&text), "{pid=\"2147483647\",le=\"1\"} 3\n"));
    process_metrics_add(&metrics, &(struct profile){0}, 200 * SECOND);
    assert_int_equal(metrics.by_labels.count, 1);
    process_metrics_free(&metrics);
}
