/*
 * What jitprof and the bridge say to each other, on the bridge's standard input. A field is a
 * uint32_t size and that many bytes. The bridge's one argument names a service. It first sends a
 * field that is empty, or says why it cannot serve, and then answers each request in turn.
 */
#pragma once

/*
 * Takes a URL; the files of the certificates to trust, the client's and its key, or nothing for
 * each; a timeout in milliseconds or 0; header lines; and a body to post. Answers with
 * the status or 0, the value of Retry-After, the start of the body, and why there was no status.
 */
#define BRIDGE_POST "post"

/* Takes a build id, and answers with the path of its debug file, or nothing. */
#define BRIDGE_DEBUGINFOD "debuginfod"

/* Takes a uid_t and a gid_t. Answers with the user's name or nothing, home, and array of groups. */
#define BRIDGE_USER "user"

#define MAX_BRIDGE_ANSWER_SIZE (256 << 10)

/* Posts keep to these, whether or not they go over the bridge. */
#define MAX_HTTP_BODY_SIZE (64 << 10)
#define HTTP_SILENCE_SECONDS 10L
#define HTTP_REQUEST_SECONDS 60L
