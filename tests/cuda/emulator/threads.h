#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

// Runs a block's threads one at a time, each until it must wait for others. Successive blocks take their threads in
// opposite orders, so that a missing barrier shows as a wrong result.
namespace myna::cuda::emulator {

[[noreturn]] void fault(std::string_view what);

struct Position {
  int thread = 0;
  std::array<int, 3> block{};
  int blocks_run = 0;  // Of all kernels so far.
};
extern Position position;

void run_block(int threads, const std::function<void()>& body);

void wait_for_block();
void wait_for_warp();

// Waits until each lane of the warp has offered its words, and shows them all.
using Offer = std::array<std::uint32_t, 12>;
const std::array<Offer, 32>& exchange(const Offer& own);

// An asynchronous copy happens as late as it may.
void defer_copy(const void* from, void* to);
void make_deferred_copies();

}  // namespace myna::cuda::emulator
