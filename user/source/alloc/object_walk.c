#include "user/source/alloc/object_walk.h"

#include "user/runtime/interpreter/copies.h"

#define OBJECT_ALIGNMENT 8
#define MAX_CLASSES 65536
/* A class may die, and another take its address. */
#define CLASS_LIFETIME SECOND
/* Most words that could lead to a class do not, and each takes a read of the target to find out. */
#define MAX_VAIN_READS 16
#define MAX_SMALL_SIZE 256

struct known_class {
	struct object_class class;
	uint64_t read_at;
	bool was_expected; /* an object of it has been where one had to be */
};

struct walk {
	struct object_walker *walker;
	const struct heap_copy *copy;
	unsigned int vain_reads;
	uint64_t last_address;
	struct known_class *last_class;
};

struct found_object {
	uint64_t start;
	uint64_t end;
	const struct object_class *class; /* NULL if there is none */
	const bool *was_expected;	  /* its class's */
};

static void free_class(void *known)
{
	g_free(((struct known_class *)known)->class.name);
	g_free(known);
}

/* The last that was known of a class still serves when its process has gone. */
static struct known_class *find_class(struct walk *walk, uint64_t address, bool may_read)
{
	struct object_walker *walker = walk->walker;
	struct known_class *known = g_hash_table_lookup(walker->classes, GSIZE_TO_POINTER(address));
	struct object_class class = { 0 };

	if (known ? walker->time < known->read_at + CLASS_LIFETIME : !may_read)
		return known;
	if (walker->ops->read_class(walker->runtime, address, &class)) {
		if (!known) {
			known = g_new0(struct known_class, 1);
			g_hash_table_insert(walker->classes, GSIZE_TO_POINTER(address), known);
		}
		g_free(known->class.name);
		known->class = class;
	}
	if (!known) {
		walk->vain_reads++;
		return NULL;
	}
	known->read_at = walker->time;
	return known;
}

static uint64_t size_of(const struct object_class *class, struct bytes object)
{
	uint64_t length =
		class->element_size ? number_in(object, class->length_offset, sizeof(uint32_t)) : 0;
	uint64_t size = class->size + (length & class->length_mask) * class->element_size;
	uint64_t alignment = MAX(class->alignment, OBJECT_ALIGNMENT);

	return (MAX(size, 1) + alignment - 1) & -alignment;
}

/* Where an object is expected, a class is worth reading even after some reads were in vain. */
static struct found_object object_at(struct walk *walk, uint64_t start, bool is_expected)
{
	const struct heap_copy *copy = walk->copy;

	if (start >= MIN(copy->size, copy->bytes.size))
		return (struct found_object){ 0 };

	struct bytes object = { (const char *)copy->bytes.data + start, copy->bytes.size - start };
	uint64_t address = walk->walker->ops->class_of(walk->walker->runtime, object);

	if (address != walk->last_address || !walk->last_class) {
		bool may_read = walk->vain_reads < (is_expected ? 2U : 1U) * MAX_VAIN_READS;

		walk->last_class = address ? find_class(walk, address, may_read) : NULL;
		walk->last_address = address;
	}
	if (!walk->last_class)
		return (struct found_object){ 0 };
	walk->last_class->was_expected |= is_expected;

	struct found_object found = { .start = start,
				      .end = start + size_of(&walk->last_class->class, object),
				      .class = &walk->last_class->class,
				      .was_expected = &walk->last_class->was_expected };

	return found.end <= copy->extent || found.class->is_size_unsure
		       ? found
		       : (struct found_object){ 0 };
}

/* A field can look like a header, so the next object has to be where this one says. */
static struct found_object search(struct walk *walk, uint64_t start)
{
	for (; start < MIN(walk->copy->size, walk->copy->bytes.size); start += OBJECT_ALIGNMENT) {
		struct found_object found = object_at(walk, start, false);

		if (found.class && (found.end >= walk->copy->size || found.class->is_size_unsure ||
				    object_at(walk, found.end, true).class))
			return found;
	}
	return (struct found_object){ 0 };
}

/* Gives the object that follows, and corrects the end of this one if that was a guess. */
static struct found_object step(struct walk *walk, struct found_object *object)
{
	struct found_object next = object_at(walk, object->end, true);

	if (!object->class->is_size_unsure)
		return next.class ? next : search(walk, object->end);
	next = search(walk, object->start + OBJECT_ALIGNMENT);
	object->end = next.class ? next.start : MIN(object->end, walk->copy->extent);
	return next;
}

void object_walk(struct object_walker *walker, const struct heap_copy *copy, object_visitor *visit,
		 void *context)
{
	struct walk walk = { .walker = walker, .copy = copy };

	if (!walker->classes)
		walker->classes = g_hash_table_new_full(NULL, NULL, NULL, free_class);
	if (g_hash_table_size(walker->classes) > MAX_CLASSES)
		g_hash_table_remove_all(walker->classes);

	struct found_object object =
		copy->starts_with_object ? object_at(&walk, 0, true) : (struct found_object){ 0 };

	if (!object.class)
		object = search(&walk, 0);
	while (object.class) {
		struct found_object next = step(&walk, &object);

		/* The last fields of an object can pass for a small one, of any class. */
		if (*object.was_expected || object.end - object.start > MAX_SMALL_SIZE)
			visit(object.class->name, object.end - object.start, context);
		object = next;
	}
}

void object_walker_clear(struct object_walker *walker)
{
	g_clear_pointer(&walker->classes, g_hash_table_unref);
}
