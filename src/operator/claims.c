#include "operator/claims.h"

#include "base/text.h"
#include "operator/demand.h"
#include "operator/digests.h"
#include "operator/fixtures.h"
#include "spec/place.h"

#define FALLBACK_SIZE "20Gi"

void seat_claims_clear(SeatClaims *claims) {
    json_decref(claims->names);
    json_decref(claims->missing);
    g_free(claims->obstacle);
    g_free(claims->delay);
    *claims = (SeatClaims){0};
}

/* The volumes of which each seat has its own: those with a size, and the fallback. */
static json_t *claims_volumes(const JobSpec *spec, const Places *places) {
    json_t *volumes = json_array();
    JSON_EACH (volume, json_at(spec->json, "volumes"))
        if (json_at(volume, "size"))
            json_array_append(volumes, volume);
    if (places->fallback_claim)
        json_array_append_new(volumes, json_pack("{s:s, s:s}", "name", FALLBACK_VOLUME, "size",
                                                 json_text_or(spec->json, "resources.disk", FALLBACK_SIZE)));
    return volumes;
}

static const json_t *class_of(const ClaimsQuery *query, const json_t *claim) {
    return json_object_get(query->classes, json_text_or(claim, "class", ""));
}

static char *explain_unbound(const ClaimsQuery *query, const char *name, const json_t *claim) {
    const char *class = json_text_or(claim, "class", ""),
               *provisioner = json_text_at(class_of(query, claim), "provisioner");
    if (!provisioner || g_str_has_suffix(provisioner, "/no-provisioner"))
        return g_strdup_printf("the claim %s is not bound: no free PersistentVolume of the class \"%s\" fits it", name,
                               class);
    return g_strdup_printf("the claim %s is not bound: %s, the provisioner of the class %s, has not made its volume",
                           name, provisioner, class);
}

static bool must_bind_first(const ClaimsQuery *query, const json_t *claim) {
    return !json_true_at(claim, "bound") && !json_true_at(class_of(query, claim), "waitsForPod");
}

static char *check_shared(const ClaimsQuery *query, const char *name) {
    const json_t *claim = json_object_get(query->all_claims, name);
    if (!claim || json_true_at(claim, "leaving"))
        return g_strdup_printf("there is no claim %s in the namespace %s", name, query->namespace);
    if (json_true_at(claim, "exclusive") && query->spec->nodes > 1)
        return g_strdup_printf("the claim %s is ReadWriteOnce, so %d nodes cannot share it; use a ReadWriteMany claim, "
                               "or a volume with a size, which gives each node its own",
                               name, query->spec->nodes);
    return must_bind_first(query, claim) ? explain_unbound(query, name, claim) : NULL;
}

char *claims_check_shared(const ClaimsQuery *query) {
    char *problem = NULL;
    JSON_EACH (volume, json_at(query->spec->json, "volumes"))
        if (!problem && json_at(volume, "claim"))
            problem = check_shared(query, json_text_at(volume, "claim"));
    g_autoptr(json_t) places = places_all(query->places, query->spec);
    JSON_EACH (text, places) {
        g_auto(Place) place = {0};
        if (!problem && place_parse(json_string_value(text), &place, NULL) && place.kind == PLACE_CLAIM)
            problem = check_shared(query, place.host);
    }
    return problem;
}

json_t *claims_newest(const json_t *own_claims) {
    json_t *newest = json_object(), *claim;
    const char *name;
    json_object_foreach ((json_t *)own_claims, name, claim) {
        bool later = text_matches(name, "-r[0-9]{1,6}$");
        size_t length = later ? (size_t)(strrchr(name, '-') - name) : strlen(name);
        int64_t generation = later ? g_ascii_strtoll(name + length + 2, NULL, 10) : 0;
        if (generation >= json_integer_value(json_object_getn(newest, name, length)))
            json_object_setn_new(newest, name, length, json_integer(generation));
    }
    return newest;
}

static bool is_stranded(const ClaimsQuery *query, const json_t *claim, const char *dead_machine) {
    const json_t *terms = json_at(json_object_get(query->volumes, json_text_or(claim, "volume", "")), "terms");
    const char *name;
    json_t *machine;
    json_object_foreach (terms ? (json_t *)query->machines : NULL, name, machine)
        if (json_true_at(machine, "ready") && !json_true_at(machine, "cordoned") && !text_equal(name, dead_machine) &&
            machine_matches(terms, name, machine))
            return false;
    return terms != NULL;
}

static char *check_class(const ClaimsQuery *query, const json_t *volume) {
    const char *class = json_text_or(volume, "storageClass", digests_default(query->classes));
    if (class && json_object_get(query->classes, class))
        return NULL;
    g_auto(GStrv) classes = json_to_strv(query->classes);
    g_autofree char *hint = *classes ? text_suggest(class ? class : "", (const char *const *)classes)
                                     : g_strdup("it has none at all; `mlt install --with openebs` adds one");
    return class ? g_strdup_printf("the cluster has no storage class \"%s\"; %s", class, hint)
                 : g_strdup_printf("the volume %s names no storageClass, and the cluster has no default one; %s",
                                   json_text_at(volume, "name"), hint);
}

/* A volume's name has no dot, so no two jobs can come to the same name. */
static char *claim_name(const ClaimsQuery *query, const json_t *volume, int seat, int generation) {
    const char *name = json_text_at(volume, "name");
    return generation ? g_strdup_printf("%s.%s-%d-r%d", query->name, name, seat, generation)
                      : g_strdup_printf("%s.%s-%d", query->name, name, seat);
}

static void choose(const ClaimsQuery *query, const json_t *newest, const json_t *volume, int seat,
                   const char *dead_machine, SeatClaims *claims) {
    g_autofree char *first = claim_name(query, volume, seat, 0);
    int generation = (int)json_integer_value(json_object_get(newest, first));
    g_autofree char *name = claim_name(query, volume, seat, generation);
    const json_t *claim = json_object_get(query->all_claims, name);
    bool stranded = is_stranded(query, claim, dead_machine);
    /* A claim's class cannot change, so a job whose class was corrected needs another. */
    bool superseded = claim && !json_true_at(claim, "bound") && json_at(volume, "storageClass") &&
                      !json_equal(json_at(claim, "class"), json_at(volume, "storageClass"));
    claims->stranded |= stranded;
    if ((stranded && query->can_refill) || superseded || json_true_at(claim, "leaving")) {
        text_take(&name, claim_name(query, volume, seat, generation + 1));
        claim = json_object_get(query->all_claims, name);
    }
    json_object_set_new(claims->names, json_text_at(volume, "name"), json_string(name));
    char *obstacle = claim ? NULL : check_class(query, volume);
    if (!claim && !obstacle) {
        json_array_append_new(claims->missing,
                              fixtures_claim(&(FixturesQuery){query->spec, query->namespace, query->name, query->uid},
                                             name, volume, seat));
        obstacle = g_strdup_printf("the claim %s is being created", name);
    } else if (stranded && !query->can_refill) {
        obstacle =
            g_strdup_printf("the claim %s is on a machine that is down or cordoned, and may hold the only copy of "
                            "the job's checkpoints; delete the claim to go on without it",
                            name);
    } else if (claim && must_bind_first(query, claim)) {
        obstacle = explain_unbound(query, name, claim);
    } else if (claim && !json_true_at(claim, "bound") && !claims->delay) {
        claims->delay = explain_unbound(query, name, claim);
    }
    if (obstacle)
        text_take(&claims->obstacle, obstacle);
}

SeatClaims claims_for_seat(const ClaimsQuery *query, const json_t *newest, int seat, const char *dead_machine) {
    SeatClaims claims = {json_object(), json_array()};
    g_autoptr(json_t) volumes = claims_volumes(query->spec, query->places);
    JSON_EACH (volume, volumes)
        choose(query, newest, volume, seat, dead_machine, &claims);
    return claims;
}
