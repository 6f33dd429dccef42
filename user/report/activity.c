#include "report/activity.h"

#include "base/text.h"
#include "runtimes/known_frames.h"

enum activity activity_of(const struct view *view, struct profile_sample sample)
{
    const char *thread = profile_string(view->profile, view_label(view, sample, KEY_THREAD).text);
    if (thread_is_collector(thread))
        return ACTIVITY_GC;
    enum frame_kind leaf = view->frames[sample.location_count ? sample.locations[0] : 0].kind;
    enum activity by_leaf = leaf == KIND_KERNEL     ? ACTIVITY_KERNEL
                            : kind_is_managed(leaf) ? ACTIVITY_MANAGED
                                                    : ACTIVITY_NATIVE;
    FRAMES_FOR_EACH (location, view, sample) {
        struct frame_facts frame = view->frames[location];
        /* Only the frames below the nearest managed one: the JIT can itself run managed code. */
        if (kind_is_managed(frame.kind))
            return by_leaf;
        if (frame.is_collector || frame.is_compiler)
            return frame.is_collector ? ACTIVITY_GC : ACTIVITY_JIT;
    }
    return by_leaf;
}

bool sample_is_for_tiering(const struct view *view, struct profile_sample sample)
{
    return thread_is_for_tiering(view_text(view, sample, KEY_THREAD).data);
}

bool sample_is_throwing(const struct view *view, struct profile_sample sample)
{
    FRAMES_FOR_EACH (location, view, sample) {
        struct frame_facts frame = view->frames[location];
        if (frame.is_thrower || frame.is_dispatcher)
            return true;
        if (kind_is_managed(frame.kind) && !frame.is_stub)
            return false;
    }
    return false;
}

bool sample_passes(const struct view *view, struct profile_sample sample, const char *prefixes)
{
    FRAMES_FOR_EACH (location, view, sample)
        if (kind_is_managed(view->frames[location].kind) &&
            text_starts_with_any(intern_get(&view->profile->strings, view->frames[location].name),
                                 prefixes))
            return true;
    return false;
}

static bool is_in_allocator(const struct profile *profile, uint32_t location)
{
    uint32_t file = profile_mapping(profile, profile_location(profile, location).mapping).file;
    return text_starts_with_any(span_basename(intern_get(&profile->strings, file)),
                                "libc. libc- ld- libstdc++ libjemalloc libtcmalloc libmimalloc");
}

uint32_t sample_taker(const struct view *view, struct profile_sample sample)
{
    uint32_t taker = responsible_frame(view->frames, sample);
    for (size_t i = 0; i < sample.location_count && is_in_allocator(view->profile, taker); i++)
        taker = sample.locations[i];
    return taker;
}
