#pragma once

#include <cstdint>
#include <filesystem>

// Operations on open files and sockets for which POSIX has no call. Those that can fail set errno.
namespace myna {

inline constexpr const char* kStandardInputPath = "/dev/stdin";
inline constexpr const char* kStandardOutputPath = "/dev/stdout";

// The path of an input that a user named, where "-" means standard input.
inline std::filesystem::path path_or_standard_input(const std::filesystem::path& name) {
  return name == "-" ? kStandardInputPath : name;
}

// A path by which this process can open the descriptor's file again, even if the file has no name.
std::filesystem::path descriptor_path(int descriptor);

// Creates a file for writing that has no name yet, on the file system of `folder`. Returns its descriptor, or -1.
int create_unnamed_file(const std::filesystem::path& folder);

// Gives such a file a name, which must not be taken.
bool link_unnamed_file(int descriptor, const std::filesystem::path& name);

// Allocates disk space for the file's first `bytes`. On a file system that cannot do so, it succeeds and does nothing.
bool reserve_disk_space(int descriptor, std::int64_t bytes);

// Whether the other end of a socket has stopped sending, even if bytes are still waiting to be read.
bool has_peer_hung_up(int socket);

// The bytes written to a socket that its other end has yet to take.
int untaken_bytes(int socket);

}  // namespace myna
