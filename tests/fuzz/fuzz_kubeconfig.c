/* A kubeconfig file. Nothing that it names is opened or run. */
#include "fuzz.h"

#include "kube/config.h"

void fuzz(const char *text, size_t length) {
    g_autoptr(GError) error = NULL;
    g_autoptr(KubeConfig) config = kube_config_load(&(KubeFlags){(char *)fuzz_file(text, length)}, &error);
    assert_either(config != NULL, error);
    g_assert(!config || (*config->server && config->namespace && *config->namespace));
}
