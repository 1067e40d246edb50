#pragma once

#include <cstddef>
#include <span>

namespace myna {

// The bytes that the whole machine could still give out without swapping.
std::size_t free_system_memory();

// The bytes of this process that are in RAM.
std::size_t resident_memory();

// Gives the heap's unused pages back to the system.
void trim_heap();

// Maps zeroed memory that becomes resident only as it is touched, in huge pages where the system has them. The result
// is null on failure, and is freed with munmap.
void* map_huge_pages(std::size_t bytes);

// Takes the pages that hold `part` of a read-only file mapping out of resident memory. They stay readable.
void evict_file_pages(std::span<const std::byte> part);

}  // namespace myna
