/* The comment by which a profile tells an event that was not watched from one that did not happen.
 */
#pragma once

/* A list of the subjects below follows, up to a colon. */
#define UNWATCHED_COMMENT "no process was watched for "

#define SUBJECT_GCS "GCs"
#define SUBJECT_PAUSES "GC pauses"
#define SUBJECT_ALLOCATIONS "allocations"
#define SUBJECT_LARGE_OBJECTS "large objects"
#define SUBJECT_EXCEPTIONS "exceptions"
#define SUBJECT_LOCK_WAITS "lock waits"
