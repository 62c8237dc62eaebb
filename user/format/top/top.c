#include "user/format/top/top.h"

#include <curses.h>
#include <locale.h>
#include <unistd.h>

#include "resolve/base/printable.h"
#include "user/format/top/recent.h"
#include "user/profile/summary.h"
#include "user/profile/weights.h"
#include "xterm.h"

#define KEYS "q quit  o sort  / filter  p pause  s save"
#define KEY_ESCAPE 27
#define KEY_DELETE 127
#define ESCAPE_DELAY_MS 25
#define FIRST_ROW 3

enum order {
	BY_SELF,
	BY_TOTAL,
	BY_NAME,
	BY_PROCESS,
	ORDERS
};

static const char *const order_names[ORDERS] = { "self", "total", "name", "process" };

struct top_screen {
	SCREEN *terminal;
	struct recent_shares *shares;
	GArray *rows;
	char *quality;
	char *unit;
	char *message;
	GString *filter;
	enum order order;
	bool is_typing;
	bool is_paused;
	bool is_narrowed;
};

/* A container often has no terminfo, or none for this terminal. Nearly all understand xterm's. */
static SCREEN *open_terminal(void)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (terminal)
		return terminal;

	g_autofree char *before = g_strdup(g_getenv("TERMINFO"));

	g_setenv("TERMINFO", XTERM_TERMINFO, TRUE);
	terminal = newterm("xterm", stdout, stdin);
	if (before)
		g_setenv("TERMINFO", before, TRUE);
	else
		g_unsetenv("TERMINFO");
	return terminal;
}

struct top_screen *top_screen_open(const struct narrowing *narrowing, struct pattern *callers,
				   GError **error)
{
	setlocale(LC_CTYPE, "");

	SCREEN *terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? open_terminal() : NULL;

	if (!terminal) {
		fail(error, "top needs a terminal; without one, record with -d");
		return NULL;
	}

	struct top_screen *screen = g_new0(struct top_screen, 1);

	screen->terminal = terminal;
	screen->shares = recent_shares_new();
	screen->rows = g_array_new(FALSE, FALSE, sizeof(struct recent_row));
	screen->quality = g_strdup("");
	screen->unit = g_strdup("samples");
	screen->filter = g_string_new(NULL);
	screen->is_narrowed = narrowing_drops_samples(narrowing);
	screen->order = callers ? BY_TOTAL : BY_SELF;
	recent_shares_narrow(screen->shares, narrowing, callers);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	return screen;
}

void top_screen_close(struct top_screen *screen)
{
	endwin();
	delscreen(screen->terminal);
	recent_shares_free(screen->shares);
	g_array_unref(screen->rows);
	g_free(screen->quality);
	g_free(screen->unit);
	g_free(screen->message);
	g_string_free(screen->filter, TRUE);
	g_free(screen);
}

static int compare_falling(double first, double second)
{
	return (first < second) - (first > second);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct recent_row *first = left;
	const struct recent_row *second = right;
	enum order order = *(const enum order *)context;
	int result = 0;

	if (order == BY_NAME)
		result = strcmp(first->function, second->function);
	else if (order == BY_PROCESS)
		result = compare_leading_u64(&first->pid, &second->pid);
	else if (order == BY_TOTAL)
		result = compare_falling(first->total, second->total);
	if (!result)
		result = compare_falling(first->self, second->self);
	return result ? result : compare_falling(first->total, second->total);
}

/* A line that is too long wraps, and the next line then clears the excess away. */
G_GNUC_PRINTF(2, 3) static void put_line(int line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *safe = printable_vprintf(format, arguments);

	va_end(arguments);
	move(line, 0);
	clrtobot();
	addstr(safe);
}

static const char *tier_column(const struct recent_row *row)
{
	if (row->tier)
		return row->tier->name;
	return row->kind == MODULE_KERNEL ? "kernel" : row->kind == MODULE_NATIVE ? "native" : "";
}

static void draw(struct top_screen *screen)
{
	const char *filter = screen->filter->str;
	int line = FIRST_ROW;

	g_array_sort_with_data(screen->rows, compare_rows, &screen->order);
	put_line(0, "jitprof top: %s%s", screen->quality, screen->is_paused ? "  [paused]" : "");
	put_line(1, "Sorted by %s, in shares of %s%s%s%s%s", order_names[screen->order],
		 screen->unit, screen->is_narrowed ? " that match" : "",
		 *filter || screen->is_typing ? "; filter: " : "", filter,
		 screen->is_typing ? "_" : "");
	attron(A_REVERSE);
	put_line(2, "%6s %6s  %-12s %7s %-15s %-*s", "Self", "Total", "Tier", "PID", "Process",
		 COLS, "Function");
	attroff(A_REVERSE);
	for (guint i = 0; i < screen->rows->len && line < LINES - 1; i++) {
		const struct recent_row *row = &g_array_index(screen->rows, struct recent_row, i);

		if (strstr(row->function, filter) || strstr(row->process, filter) ||
		    !strcmp(tier_column(row), filter))
			put_line(line++, "%5.1f%% %5.1f%%  %-12s %7u %-15s %s", row->self,
				 row->total, tier_column(row), (unsigned int)row->pid, row->process,
				 row->function);
	}
	put_line(line, "%s", "");
	put_line(LINES - 1, "%s", screen->message ? screen->message : KEYS);
	refresh();
}

void top_screen_update(struct top_screen *screen, const struct profile *profile)
{
	if (screen->is_paused)
		return;
	g_array_unref(screen->rows);
	g_free(screen->quality);
	screen->rows = recent_shares_update(screen->shares, profile);
	screen->quality = quality_line(profile);
	g_free(screen->unit);
	screen->unit = weight_unit(profile);
	draw(screen);
}

static void type_filter(struct top_screen *screen, int key)
{
	GString *filter = screen->filter;
	const char *last = g_utf8_find_prev_char(filter->str, filter->str + filter->len);

	screen->is_typing = key != '\n' && key != KEY_ENTER && key != KEY_ESCAPE;
	if (key == KEY_ESCAPE)
		g_string_truncate(filter, 0);
	else if ((key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b') && last)
		g_string_truncate(filter, (size_t)(last - filter->str));
	else if (key >= ' ' && key <= UCHAR_MAX && key != KEY_DELETE)
		g_string_append_c(filter, (char)key);
}

enum top_request top_screen_read_keys(struct top_screen *screen)
{
	for (int key; (key = getch()) != ERR; draw(screen)) {
		g_clear_pointer(&screen->message, g_free);
		if (screen->is_typing || key == KEY_ESCAPE)
			type_filter(screen, key);
		else if (key == 'q' || key == 's')
			return key == 'q' ? TOP_QUIT : TOP_SAVE;
		else if (key == 'o')
			screen->order = (screen->order + 1) % ORDERS;
		else if (key == 'p' || key == ' ')
			screen->is_paused = !screen->is_paused;
		else if (key == '/')
			screen->is_typing = true;
	}
	return TOP_NOTHING;
}

void top_screen_tell(struct top_screen *screen, const char *message)
{
	g_free(screen->message);
	screen->message = g_strdup(message);
	clearok(stdscr, TRUE);
	draw(screen);
}
