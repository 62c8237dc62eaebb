#include "user/push/curl_loader.h"

#include <dlfcn.h>

#define LOOK_UP(name) .name = dlsym(library, "curl_" #name),

struct libcurl libcurl;

bool libcurl_load(GError **error)
{
	void *library = dlopen("libcurl.so.4", RTLD_LAZY);

	if (!library)
		return fail(error, "--push needs libcurl: %s", dlerror());
	libcurl = (struct libcurl){ LIBCURL_FUNCTIONS(LOOK_UP) };
	return true;
}
