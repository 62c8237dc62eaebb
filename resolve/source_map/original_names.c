#include "resolve/source_map/original_names.h"

#define TEXT_BEFORE 160
#define TEXT_AFTER 1024
#define MAX_COLUMN 1000 /* a source with longer lines is itself minified */
#define SPARE_LINES 16
#define MAX_CLASS_SIZE (32 * KIB)
#define MAX_MINIFIED_LENGTH 2
#define LINE_SEPARATOR "\xe2\x80\xa8"
#define PARAGRAPH_SEPARATOR "\xe2\x80\xa9"

#define LETTER "[\\w$#\\x80-\\xff]"
#define WORD LETTER "++"
#define DEFINITIONS                                                                                \
	"(?(DEFINE)(?<round>\\((?:[^()]++|(?&round))*+\\))"                                        \
	"(?<angled><(?:=>|[^<>;]|(?&angled))*+>))"
#define GENERICS "(?:(?&angled)\\s*+)?"
#define TYPE "(?:=>|[^=;,\\n()<>{}]|(?&round)|(?&angled))*+"
#define DECLARED                                                                                   \
	"(?:(?:export|default|async)\\s++)*+function\\b[\\s*]*+(?<name>" WORD ")\\s*+" GENERICS
#define CLASS "(?:(?:export|default|abstract)\\s++)*+class\\s++(?!extends\\b)(?<name>" WORD ")"
#define METHOD                                                                                     \
	"(?<!\\.)(?:(?:public|private|protected|static|override|async)\\s++)*+(?:\\*\\s*+)?"       \
	"(?!(?:if|for|while|switch|catch|with|return|function|async)\\b)"                          \
	"(?<name>(?:[gs]et )?" WORD ")\\s*+" GENERICS "(?=(?&round)\\s*+[:{])"
#define BINDING                                                                                    \
	"(?<name>" WORD "(?:\\." WORD ")*+)(?:[?!]?:" TYPE ")?\\s*+=\\s*+|(?<name>" WORD "):\\s*+"
/* A minifier drops the brackets around one parameter, so an arrow's head reaches to that. */
#define EXPRESSION                                                                                 \
	"(?:async\\b\\s*+)?(?:function\\b[\\s*]*+(?=[<(])" GENERICS "|" GENERICS                   \
	"(?=(?&round)\\s*+(?:=>|:))\\(\\s*+|(?=" WORD "\\s*+=>))"

/* These are the ways to start a function in JavaScript and TypeScript, up to its parameters. */
static const char HEAD_PATTERN[] = DEFINITIONS "(?:(?<!" LETTER ")|(?=[(<]))(?:" DECLARED "|" CLASS
					       "|" METHOD "|(?:" BINDING ")?" EXPRESSION ")";
static const char CLASS_PATTERN[] =
	"^(?<indent>[ \\t]*+)(?:(?:return |@" WORD "(?:\\(\\))? )?" CLASS
	"|[\\w ]*?\\b(?<name>" WORD ") = class\\b)";

static const GRegex *compiled(GRegex **regex, const char *pattern)
{
	if (g_once_init_enter(regex))
		g_once_init_leave(regex,
				  g_regex_new(pattern,
					      G_REGEX_RAW | G_REGEX_DUPNAMES | G_REGEX_MULTILINE, 0,
					      NULL));
	return *regex;
}

static size_t line_end_length(const char *text)
{
	if (*text == '\n' || *text == '\r')
		return *text == '\r' && text[1] == '\n' ? 2 : 1;
	return *text == *LINE_SEPARATOR && (!strncmp(text, LINE_SEPARATOR, 3) ||
					    !strncmp(text, PARAGRAPH_SEPARATOR, 3))
		       ? 3
		       : 0;
}

/* Only the text counts towards the limit on memory, so its table must not be much larger. */
static GArray *find_line_starts(const char *text)
{
	GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t start = strncmp(text, BYTE_ORDER_MARK, 3) ? 0 : 3;
	size_t max_lines = strlen(text) / sizeof(start) + SPARE_LINES;

	g_array_append_val(starts, start);
	while (starts->len < max_lines &&
	       text[start += (uint32_t)strcspn(text + start, "\n\r\xe2")]) {
		size_t length = line_end_length(text + start);

		start += (uint32_t)MAX(length, 1);
		if (length)
			g_array_append_val(starts, start);
	}
	return starts;
}

/* Gives the segment's place in the text of its source, or NULL. */
static const char *text_at(struct original_source *source, const struct segment *segment)
{
	if (!source->text || segment->column > MAX_COLUMN)
		return NULL;
	if (!source->line_starts)
		source->line_starts = find_line_starts(source->text);
	if (segment->line >= source->line_starts->len)
		return NULL;

	const char *next =
		source->text + g_array_index(source->line_starts, uint32_t, segment->line);

	for (uint32_t units = 0; units < segment->column && *next && !line_end_length(next);) {
		size_t length = strnlen(next, (size_t)g_utf8_skip[(uint8_t)*next]);

		units += length == 4 ? 2 : 1;
		next += length;
	}
	return next;
}

static char *name_in(const GMatchInfo *match)
{
	g_autofree char *written = g_match_info_fetch_named(match, "name");
	GString *name = g_string_new(written);

	/* V8 leaves these out. */
	g_string_replace(name, ".prototype.", ".", 0);
	if (g_str_has_prefix(name->str, "this."))
		g_string_erase(name, 0, (gssize)strlen("this."));
	return g_string_free(name, FALSE);
}

/* Gives NULL if no function starts there. */
static char *name_of_head(const char *start, const char *place)
{
	static GRegex *heads;
	g_autoptr(GMatchInfo) match = NULL;
	int offset = (int)(place - start);
	int first;
	int end;

	g_regex_match_full(compiled(&heads, HEAD_PATTERN), start,
			   offset + (gssize)strnlen(place, TEXT_AFTER), 0, 0, &match, NULL);
	for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_match_info_fetch_pos(match, 0, &first, &end);
		if (first > offset)
			break;
		if (end >= offset)
			return name_in(match);
	}
	return NULL;
}

/* A constructor has the name of the last class before it that is indented less, or of none. */
static char *name_of_class(const char *text, const char *place)
{
	static GRegex *classes;
	const char *start = place - MIN((size_t)(place - text), MAX_CLASS_SIZE);
	const char *line_end = memrchr(start, '\n', (size_t)(place - start));
	const char *line = line_end ? line_end + 1 : start;
	g_autoptr(GMatchInfo) match = NULL;
	char *name = g_strdup("constructor");
	int first;
	int end;

	g_regex_match_full(compiled(&classes, CLASS_PATTERN), start, place - start, 0, 0, &match,
			   NULL);
	for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_match_info_fetch_named_pos(match, "indent", &first, &end);
		if (start + first == line || (size_t)(end - first) < strspn(line, " \t")) {
			g_free(name);
			name = name_in(match);
		}
	}
	return name;
}

static bool is_assigned(const char *word, const char *start, const char *place)
{
	const char *statement = memrchr(start, ';', (size_t)(place - start)) ?: start;
	g_autofree char *assignment = g_strconcat(word, " = ", NULL);

	return strlen(word) > MAX_MINIFIED_LENGTH &&
	       g_strstr_len(statement, place - statement, assignment);
}

static char *name_by_text(const char *text, const char *place, const char *last_word)
{
	const char *start = place - MIN(place - text, TEXT_BEFORE);
	g_autofree char *name = name_of_head(start, place);

	if (name && !strcmp(name, "constructor"))
		return name_of_class(text, place);
	/* V8 infers names in more ways than the pattern knows, as in "a.b = c ? () => 1 : d". */
	if (name && !*name && is_assigned(last_word, start, place))
		return g_strdup(last_word);
	return g_steal_pointer(&name);
}

/* The generated name ends at the parameters, or at the "=" or ":" before the function. */
static const struct segment *segment_of_name(const struct source_map *map,
					     const struct segment *segment, uint64_t place,
					     size_t length)
{
	if (segment->place + length == place)
		return segment;
	if (segment == (const struct segment *)map->segments->data)
		return NULL;
	return segment[-1].place + length + 1 == segment->place ? segment - 1 : NULL;
}

static bool is_at_keyword(uint64_t distance)
{
	static const char *const heads[] = { "",	  "function",	    "function ",
					     "function*", "async function", "constructor" };

	for (size_t i = 0; i < G_N_ELEMENTS(heads); i++) {
		if (distance == strlen(heads[i]))
			return true;
	}
	return false;
}

static const char *last_word_of(const char *name)
{
	const char *word = name + strlen(name);

	while (word > name && !strchr(". ", word[-1]))
		word--;
	return word;
}

struct original_name original_name_at(const struct source_map *map, uint64_t place,
				      const char *generated_name)
{
	const struct segment *segment = source_map_find(map, place);
	struct original_source *source = source_map_source(map, segment->source);
	const char *text = text_at(source, segment);
	const char *word = last_word_of(generated_name);
	const struct segment *named =
		*word ? segment_of_name(map, segment, place, strlen(word)) : NULL;
	bool has_own_segment = named || is_at_keyword(place - segment->place);

	/* V8 makes up functions such as <static_initializer>. */
	if (*generated_name == '<')
		return (struct original_name){ .name = g_strdup(generated_name), .fits = true };
	/* Tools map the code that they put before a module to its start. */
	if (!has_own_segment && !segment->line && !segment->column)
		return (struct original_name){ .fits = true };

	char *name = text ? name_by_text(source->text, text, word) : NULL;

	if (name)
		return (struct original_name){ .name = name, .fits = true };
	/* A segment at the start of its line may be all that a map has for the line. */
	if (text && !has_own_segment && (uint32_t)segment->place)
		return (struct original_name){ 0 };

	/* A property's name is not minified, and an accessor's has "get" or "set" before it. */
	bool is_renamed = named && named->name != NO_NAME && word == generated_name;

	return (struct original_name){
		.name = g_strdup(is_renamed ? map->names->pdata[named->name] : generated_name),
		.fits = !text && has_own_segment,
	};
}
