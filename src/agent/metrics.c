#include "agent/metrics.h"

#include "agent/escapes.h"
#include "base/text.h"

enum { LONGEST_COUNT = 18 };

typedef struct {
    const char *start;
    size_t length;
} Span;

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t");
}

/* Moves past `word` if the text goes on with it. */
static bool take(const char **at, const char *word) {
    bool there = g_ascii_strncasecmp(*at, word, strlen(word)) == 0;
    *at += there ? strlen(word) : 0;
    return there;
}

/* Moves past a whole number and returns it, or returns -1. */
static int64_t take_count(const char **at) {
    size_t digits = strspn(*at, "0123456789");
    if (!digits || digits > LONGEST_COUNT)
        return -1;
    *at += digits;
    return g_ascii_strtoll(*at - digits, NULL, 10);
}

static Span name_at(const char *at) {
    size_t length = 0;
    while (g_ascii_isalnum(at[length]) || (at[length] >= '-' && at[length] <= '/') || at[length] == '_' ||
           at[length] == '@')
        length++;
    return (Span){at, length};
}

static bool span_copy(Span span, char *text, size_t longest) {
    if (!span.length || span.length > longest)
        return false;
    memcpy(text, span.start, span.length);
    text[span.length] = '\0';
    return true;
}

const Metric *metrics_find(const Metrics *metrics, const char *name) {
    for (int i = 0; i < metrics->count; i++)
        if (*name == *metrics->values[i].name && text_equal(metrics->values[i].name, name))
            return &metrics->values[i];
    return NULL;
}

bool metrics_put(Metrics *metrics, const Metric *metric) {
    const Metric *known = metrics_find(metrics, metric->name);
    if (!known && metrics->count == MOST_METRICS)
        return false;
    metrics->values[known ? known - metrics->values : metrics->count++] = *metric;
    return true;
}

/* Reads "12" or "12/40". */
static void set_step(Metrics *metrics, const char *text, bool guessed) {
    int64_t step = take_count(&text), total = take(&text, "/") ? take_count(&text) : metrics->total;
    if (step < 0 || *text || (guessed && metrics->step >= 0))
        return;
    metrics->step = step;
    metrics->total = total;
    metrics->guessed = guessed;
}

/* Most are plain decimals, and converting them would be the larger part of reading a line. */
static const char *number_end(const char *text) {
    char *end = (char *)text + strspn(text, "0123456789");
    if (end > text && *end == '.')
        end += 1 + strspn(end + 1, "0123456789");
    if (*end)
        g_ascii_strtod(text, &end);
    return end;
}

static void add_pair(Metrics *metrics, Span name, Span value, bool guessed) {
    Metric metric;
    if (!span_copy(value, metric.text, LONGEST_METRIC_TEXT) || !span_copy(name, metric.name, LONGEST_METRIC_NAME) ||
        name_at(metric.name).length != name.length || g_ascii_isdigit(*metric.name) || !g_ascii_isgraph(*metric.text))
        return;
    const char *end = number_end(metric.text), *digits = metric.text;
    if (text_index(metric.name, WORDS("step", "global_step")) >= 0)
        set_step(metrics, metric.text, guessed);
    else if (text_index(metric.name, WORDS("Step", "iter", "Iter", "iteration", "Iteration")) >= 0)
        set_step(metrics, metric.text, true);
    else if (text_index(metric.name, WORDS("total_steps", "max_steps")) >= 0)
        metrics->total = !*end && g_ascii_strtod(metric.text, NULL) == (double)take_count(&digits)
                             ? g_ascii_strtoll(metric.text, NULL, 10)
                             : -1;
    else if (end > metric.text && (!*end || (*end == '/' && take_count(&digits) >= 0 && digits == end)) &&
             strspn(end, "/0123456789") == strlen(end) &&
             text_index(metric.name, WORDS("rank", "local_rank", "pid", "time", "timestamp", "v_num", "ETA")) < 0)
        metrics_put(metrics, &metric);
}

/* Reads `name=1`, and with `loose` also `name: 1`, and `step 1` and `loss 1`. */
static void read_pairs(Metrics *metrics, const char *at, bool loose) {
    while (*at) {
        Span name = name_at(at);
        at += MAX(name.length, 1);
        const char *word = name.start;
        bool bare =
            loose && *at == ' ' && (take(&word, "step") || take(&word, "iter") || take(&word, "loss")) && word == at;
        if (!name.length || !(*at == '=' || (loose && *at == ':') || bare))
            continue;
        at = skip_spaces(at + 1);
        size_t length = strcspn(at, " \t,;:|)]}=");
        if (at[length] != '=' && !(at[length] == ':' && g_ascii_isdigit(at[length + 1])))
            add_pair(metrics, name, (Span){at, length}, loose);
    }
}

/* The end of the quoted text that starts at `at`: its closing quote, or the end of the line. */
static const char *closing_quote(const char *at) {
    char quote = *at++;
    while (*at && *at != quote)
        at += *at == '\\' && at[1] ? 2 : 1;
    return at;
}

/* A number, also one in quotes or in a call such as tensor(0.5). */
static Span dictionary_value(const char *at) {
    Span callee = name_at(at);
    if (callee.length && at[callee.length] == '(')
        at += callee.length + 1;
    if (*at == '"' || *at == '\'')
        return (Span){at + 1, (size_t)(closing_quote(at) - at - 1)};
    return (Span){at, strcspn(at, " ,)}")};
}

/* The top level of a JSON object or of a Python dictionary. False if it does not close at the end of the line. */
static bool read_dictionary(Metrics *metrics, const char *at) {
    for (int depth = 0; *at; at++) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (!depth)
            return !*skip_spaces(at + 1);
        if (*at != '"' && *at != '\'')
            continue;
        const char *end = closing_quote(at);
        if (!*end)
            return false;
        const char *after = skip_spaces(end + 1);
        if (depth == 1 && *after == ':')
            add_pair(metrics, (Span){at + 1, (size_t)(end - at - 1)}, dictionary_value(skip_spaces(after + 1)),
                     *at == '\'');
        at = end;
    }
    return false;
}

/* Reads "45/100", "45/?" or "45/Unknown". */
static bool take_counter(Metrics *metrics, const char **at) {
    *at = skip_spaces(*at);
    metrics->step = take_count(at);
    if (metrics->step < 0 || !take(at, "/"))
        return false;
    metrics->total = take_count(at);
    return metrics->total >= 0 || take(at, "?") || take(at, "Unknown") || take(at, "--");
}

/* Reads "Epoch 3" as Lightning counts, from 0, and "Epoch 3/10" as Keras and most scripts do, from 1. */
static bool take_epoch(Metrics *metrics, const char **at) {
    int64_t epoch = take(at, "epoch ") ? take_count(at) : -1;
    if (epoch < 0)
        return false;
    metrics->epochs = take(at, "/") ? take_count(at) : -1;
    metrics->epoch = metrics->epochs < 0 ? epoch : MAX(epoch - 1, 0);
    metrics->per_epoch = true;
    return true;
}

/* Downloads, validation and the writing of shards have bars too. */
static bool titles_training(const char *title) {
    if (g_ascii_isdigit(*title) || *title == '|')
        return true;
    return take(&title, "train") || take(&title, "epoch") || take(&title, "step") || take(&title, "iter");
}

/* Epoch 0:  45%|████▌     | 45/100 [00:01<00:01, 40.1it/s, loss=0.32]   or   45it [00:01, 40.1it/s] */
static bool read_tqdm(Metrics *metrics, const char *line, const char *times, bool nested) {
    const char *counter = times, *title = line;
    while (counter > line && counter[-1] != ' ')
        counter--;
    /* Transformers evaluates in an untitled bar below that of the training. */
    if (!titles_training(line) || (nested && g_ascii_isdigit(*line)))
        return false;
    read_pairs(metrics, times, false);
    metrics->total = -1;
    take_epoch(metrics, &title);
    return take_counter(metrics, &counter) || (metrics->step >= 0 && take(&counter, "it"));
}

/* Epoch 0/9 ━━━━━╺━━━━ 45/100 0:00:01 • 0:00:02 40.1it/s loss: 0.32   (Lightning, whose 9 is the last epoch) */
static bool read_rich(Metrics *metrics, const char *line) {
    const char *at = line;
    int64_t epoch = take(&at, "epoch ") ? take_count(&at) : -1, last = take(&at, "/") ? take_count(&at) : -1;
    at += strcspn(at, " ");
    at += strcspn(at, "0123456789");
    read_pairs(metrics, at, true);
    metrics->epoch = epoch;
    metrics->epochs = last < 0 ? -1 : last + 1;
    metrics->per_epoch = true;
    return epoch >= 0 && take_counter(metrics, &at);
}

/* 45/100 ━━━━━━━━━━ 1s 20ms/step - loss: 0.32. Only training shows metrics; predict() has the same bar without. */
static bool read_keras(Metrics *metrics, const char *line) {
    read_pairs(metrics, line, true);
    metrics->per_epoch = true;
    return metrics->count && take_counter(metrics, &line);
}

/* [17:35:01] [12]<tab>train-rmse:0.32, which counts from 0. */
static bool read_boosting_round(Metrics *metrics, const char *line, const char *bracket) {
    const char *at = bracket;
    while (at > line && g_ascii_isdigit(at[-1]))
        at--;
    if (at == line || at[-1] != '[')
        return false;
    read_pairs(metrics, bracket, true);
    metrics->step = take_count(&at) + 1;
    return metrics->step && metrics->count;
}

static bool read_printed(Metrics *metrics, const char *line) {
    if (*line == '{')
        return read_dictionary(metrics, line) && (metrics->step >= 0 || metrics_find(metrics, "epoch"));
    read_pairs(metrics, line, false);
    if (metrics->step >= 0 || metrics_find(metrics, "epoch"))
        return metrics->count || !metrics->guessed;
    read_pairs(metrics, line, true);
    return metrics->step >= 0 && metrics->count;
}

/* The " [00:01" that follows tqdm's counter. */
static const char *tqdm_times(const char *line) {
    const char *at = strstr(line, "it/s") || strstr(line, "s/it") || strstr(line, "| ") ? line : NULL;
    while (at && (at = strstr(at, " ["))) {
        const char *time = at + 2;
        if (at > line && take_count(&time) >= 0 && take(&time, ":") &&
            time[strspn(time, "0123456789:")] == (at[-1] == 't' ? ',' : '<'))
            return at;
        at = time;
    }
    return NULL;
}

static bool read_line(Metrics *metrics, const char *line, bool nested) {
    const char *found = line;
    if (take_epoch(metrics, &found) && metrics->epochs >= 0 && !*skip_spaces(found))
        return metrics->guessed = true;
    metrics->epoch = metrics->epochs = -1;
    metrics->per_epoch = false;
    bool read;
    if ((found = tqdm_times(line)))
        read = read_tqdm(metrics, line, found, nested);
    else if (strstr(line, " • "))
        read = read_rich(metrics, line);
    else if (g_ascii_isdigit(*line) && line[strspn(line, "0123456789")] == '/' &&
             (strstr(line, "s/step") || strstr(line, " - ETA: ")))
        read = read_keras(metrics, line);
    else if ((found = strstr(line, "]\t")) && !strchr(line, '='))
        read = read_boosting_round(metrics, line, found);
    else
        return text_contains_any(line, WORDS("tep", "ter", "epoch")) && read_printed(metrics, line);
    metrics->guessed = true;
    return read;
}

bool metrics_parse(const char *line, size_t length, Metrics *metrics) {
    if (length > LONGEST_PROGRESS_LINE || memchr(line, '\0', length))
        return false;
    char plain[LONGEST_PROGRESS_LINE + 1];
    plain[escapes_strip(line, length, plain)] = '\0';
    metrics->step = metrics->total = metrics->epoch = metrics->epochs = -1;
    metrics->guessed = metrics->per_epoch = false;
    metrics->count = 0;
    return read_line(metrics, skip_spaces(plain), escapes_mark_frame(line, length));
}
