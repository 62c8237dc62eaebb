#include "user/runtime/dotnet/modules.h"

#include <errno.h>

#define PAGE_SIZE (4 * KIB)
#define MAX_PATH_LENGTH 2048
#define OWNER_AFTER_REFERENCES 16

static const uint8_t *page_at(struct clr_module *module, uint64_t address)
{
	struct process *process = module->clr->process;
	uint8_t *page = g_hash_table_lookup(module->pages, GSIZE_TO_POINTER(address));

	if (page)
		return page;
	page = g_malloc(PAGE_SIZE);
	if (module->remote_fd < 0
		    ? !process_read(process, address, page, PAGE_SIZE)
		    : !process_read_remote(process, module->remote_fd, address, page, PAGE_SIZE)) {
		g_free(page);
		return NULL;
	}
	module->clr->cached_size += PAGE_SIZE;
	g_hash_table_insert(module->pages, GSIZE_TO_POINTER(address), page);
	return page;
}

bool module_read(struct clr_module *module, uint64_t address, void *buffer, size_t size)
{
	/* Reads of cached pages count too, or endless work on them would never be stopped. */
	process_charge_reads(module->clr->process, 1);
	if (process_is_out_of_reads(module->clr->process))
		return false;
	for (size_t done = 0; done < size;) {
		size_t within = (address + done) % PAGE_SIZE;
		size_t part = MIN(size - done, PAGE_SIZE - within);
		const uint8_t *page = page_at(module, address + done - within);

		if (!page)
			return false;
		memcpy((uint8_t *)buffer + done, page + within, part);
		done += part;
	}
	return true;
}

static bool read_image(void *context, uint64_t offset, void *buffer, size_t size)
{
	struct clr_module *module = context;

	return module_read(module, module->base + offset, buffer, size);
}

static uint64_t follow(const struct clr *clr, uint64_t pointer, const uint32_t path[MAX_LOADS])
{
	for (size_t i = 0; i < MAX_LOADS && path[i]; i++)
		pointer = clr_load(clr, pointer, path[i]);
	return pointer;
}

static char *read_path(const struct clr *clr, uint64_t module)
{
	gunichar2 text[MAX_PATH_LENGTH];
	size_t size = process_read_some(clr->process, follow(clr, module, clr->layout.module_path),
					text, sizeof(text));

	return size && *text == '/' ? g_utf16_to_utf8(text, (glong)(size / 2), NULL, NULL, NULL)
				    : NULL;
}

static int open_in_target(const struct clr *clr, const char *path)
{
	errno = ENOENT;
	return path && clr->process->root ? target_root_open(clr->process->root, path, true) : -1;
}

static bool open_image(struct clr_module *module)
{
	autoclose int fd = open_in_target(module->clr, module->path);

	/* A fault in a file whose server has stopped would hang while it holds the target's lock.
	 */
	if (fd < 0 && errno == ETIMEDOUT)
		return false;
	if (fd >= 0 && is_remote_file(fd))
		module->remote_fd = steal_fd(&fd);
	return pe_image_open(&module->image,
			     (struct byte_source){ .read = read_image, .context = module });
}

struct clr_module *module_find(struct clr *clr, uint64_t address)
{
	uint64_t allocator = clr_load(clr, address, clr->layout.module_allocator);
	uint64_t owner =
		clr_load(clr, allocator, clr->layout.allocator_references + OWNER_AFTER_REFERENCES);
	void *key = GSIZE_TO_POINTER(hash_pair(address, owner));
	struct clr_module *module = g_hash_table_lookup(clr->modules, key);
	uint64_t base = module || !owner ? 0 : follow(clr, address, clr->layout.module_image);

	if (!base)
		return module;
	module = g_new(struct clr_module, 1);
	*module = (struct clr_module){
		.clr = clr,
		.address = address,
		.owner = owner,
		.base = base,
		.path = read_path(clr, address),
		.remote_fd = -1,
		.pages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	if (!open_image(module)) {
		module_free(module);
		return NULL;
	}
	clr->cached_size += sizeof(*module);
	g_hash_table_insert(clr->modules, key, module);
	return module;
}

void module_free(struct clr_module *module)
{
	close_fd(&module->remote_fd);
	g_hash_table_unref(module->pages);
	g_free(module->path);
	g_free(module);
}

static bool read_file(void *fd, uint64_t offset, void *buffer, size_t size)
{
	return read_at(*(int *)fd, offset, buffer, size);
}

static GBytes *read_pdb_beside(const struct clr_module *module)
{
	g_autofree char *built = pe_image_pdb_path(&module->image);

	if (!built)
		return NULL;

	g_autofree char *name = g_path_get_basename(g_strdelimit(built, "\\", '/'));
	g_autofree char *directory =
		g_path_get_dirname(module->path ? module->path : module->clr->program);
	g_autofree char *path = g_build_filename(directory, name, NULL);
	autoclose int fd = open_in_target(module->clr, path);
	struct stat status;

	if (fd < 0 || !file_status(fd, &status))
		return NULL;
	return byte_source_copy(&(struct byte_source){ .read = read_file, .context = &fd },
				(struct extent){ .size = (uint64_t)status.st_size }, MAX_PDB_SIZE);
}

/* An assembly that is loaded again and again has its PDB read once. */
static const struct portable_pdb *find_pdb(const struct clr_module *module)
{
	struct clr *clr = module->clr;
	void *key = GSIZE_TO_POINTER(hash_bytes((const char *)module->image.pdb_id, PDB_ID_SIZE));
	struct portable_pdb *pdb = g_hash_table_lookup(clr->pdbs, key);

	if (pdb || clr->pdb_size > MAX_PDB_SIZE)
		return pdb;

	g_autoptr(GBytes) bytes = module->image.embedded_pdb.size
					  ? pe_image_embedded_pdb(&module->image)
					  : read_pdb_beside(module);

	/* One that does not match counts too, which bounds all that is ever read. */
	clr->pdb_size += bytes ? g_bytes_get_size(bytes) : 0;
	pdb = bytes ? portable_pdb_open(bytes, module->image.pdb_id) : NULL;
	if (pdb)
		g_hash_table_insert(clr->pdbs, key, pdb);
	return pdb;
}

struct method_source module_find_source(struct clr_module *module, uint32_t row)
{
	if (!module->has_sought_pdb)
		module->pdb = find_pdb(module);
	module->has_sought_pdb = true;
	return module->pdb ? portable_pdb_find(module->pdb, row) : (struct method_source){ 0 };
}
