/* What a kubeconfig's user proves itself with, kept fresh. */
#pragma once

#include "base/clock.h"
#include "kube/config.h"

typedef struct {
    char *token, *certificate, *key;
    Millis expires; /* 0 loads them again before the next request */
} KubeCredentials;

/* Does nothing until they expire. An exec plugin blocks the caller while it runs. */
bool kube_credentials_refresh(KubeCredentials *credentials, const KubeConfig *config, GError **error);
void kube_credentials_clear(KubeCredentials *credentials);
