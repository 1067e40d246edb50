#include "llm/mpi/module.h"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>

#include "core/error.h"

// No status is checked, because MPI's default is to end the job on any error.
namespace myna {
namespace {

// MPI's own waits spin. This one sleeps for a small share of the time that has passed, so it is little late.
void wait_asleep(MPI_Request request) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kLongestSleep = std::chrono::milliseconds(20);
  const Clock::time_point start = Clock::now();
  for (int done = 0;;) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return;
    std::this_thread::sleep_for(std::min((Clock::now() - start) / 64, kLongestSleep));
  }
}

// A message's size goes ahead of it. Both ranks are then awake for its bytes, which move only while both are in MPI.
class MpiRing final : public Ring {
 public:
  MpiRing() {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    require(threading >= MPI_THREAD_SERIALIZED, "this MPI library does not support MPI_THREAD_SERIALIZED");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(std::span<const std::byte> message) override {
    require(message.size() <= std::numeric_limits<int>::max(), "a message of {} bytes is too long", message.size());
    const auto count = static_cast<int>(message.size());
    const int next = (rank_ + 1) % size_;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Issend(&count, 1, MPI_INT, next, kSizeTag, MPI_COMM_WORLD, &request);
    wait_asleep(request);
    MPI_Send(message.data(), count, MPI_BYTE, next, kBytesTag, MPI_COMM_WORLD);
  }

  void receive(std::vector<std::byte>& message) override {
    int count = 0;
    const int previous = (rank_ + size_ - 1) % size_;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&count, 1, MPI_INT, previous, kSizeTag, MPI_COMM_WORLD, &request);
    wait_asleep(request);
    message.resize(count);
    MPI_Recv(message.data(), count, MPI_BYTE, previous, kBytesTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }

 private:
  static constexpr int kSizeTag = 0;
  static constexpr int kBytesTag = 1;

  int rank_ = 0;
  int size_ = 0;
};

Ring& join() {
  static MpiRing ring;
  return ring;
}

}  // namespace
}  // namespace myna

const myna::MpiModule* myna_mpi_module() {
  static constexpr myna::MpiModule kModule{myna::join, [] { MPI_Finalize(); }};
  return &kModule;
}
