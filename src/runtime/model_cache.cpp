#include "runtime/model_cache.h"

#include <algorithm>
#include <utility>

#include "ops/device.h"
#include "runtime/scheduler.h"

namespace myna {

ModelCache::ModelCache(ModelCacheOptions options) : options_(std::move(options)), janitor_([this] { tidy(); }) {}

ModelCache::~ModelCache() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  released_.notify_all();
}

ModelCache::Model ModelCache::get(const std::string& name, const std::function<Model()>& load, bool counts) {
  std::promise<Model> loading;
  std::unique_lock lock(mutex_);
  const auto [place, is_new] = entries_.try_emplace(name);
  if (is_new)
    place->second = std::make_shared<Entry>(Entry{.model = loading.get_future(), .idle_time = options_.idle_time});
  const std::shared_ptr<Entry> entry = place->second;
  ++entry->holders;
  entry->is_unwanted = false;
  lock.unlock();
  Model hold(nullptr, [this, entry](void*) { release(*entry); });

  if (is_new) {
    try {
      if (counts && options_.max_models > 0) wait_for_place(*entry);
      loading.set_value(load_making_room(load));
    } catch (...) {
      lock.lock();
      entries_.erase(name);  // The next to ask tries again.
      lock.unlock();
      loading.set_exception(std::current_exception());
    }
  }
  return {std::move(hold), entry->model.get().get()};
}

void ModelCache::wait_for_place(Entry& entry) {
  std::unique_lock lock(mutex_);
  const auto is_full = [this] {
    return std::ranges::count_if(entries_, [](const auto& each) { return each.second->has_place; }) >=
           options_.max_models;
  };
  waiting_.push_back(&entry);
  const bool has_turn = released_.wait_for(lock, options_.longest_wait, [&] {
    return waiting_.front() == &entry && (!is_full() || longest_unused(/*with_place=*/true) != entries_.end());
  });
  if (has_turn && is_full()) drop(longest_unused(/*with_place=*/true), lock);
  entry.has_place = has_turn;
  std::erase(waiting_, &entry);
  released_.notify_all();
  if (!has_turn) throw Overloaded(fmt::format("all {} places for models stayed in use", options_.max_models));
}

// The budget counts the host's memory alone, so a GPU is found to be full by trying.
ModelCache::Model ModelCache::load_making_room(const std::function<Model()>& load) {
  try {
    return load();
  } catch (const OutOfDeviceMemory&) {
    std::unique_lock lock(mutex_);
    if (longest_unused() == entries_.end()) throw;
    while (longest_unused() != entries_.end()) drop(longest_unused(), lock);
  }
  return load();
}

void ModelCache::make_room(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  while (exceeds_budget(bytes) && longest_unused() != entries_.end()) drop(longest_unused(), lock);
}

ModelCache::Model ModelCache::peek(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(name);
  return entry != entries_.end() && entry->second->is_loaded() ? entry->second->model.get() : nullptr;
}

bool ModelCache::is_loading(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(name);
  return entry != entries_.end() && !entry->second->is_loaded();
}

void ModelCache::unload(const std::string& name) {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return;
  entry->second->is_unwanted = true;
  if (entry->second->holders == 0) drop(entry, lock);
}

void ModelCache::set_idle_time(const std::string& name, std::chrono::milliseconds idle_time) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = entries_.find(name); entry != entries_.end()) entry->second->idle_time = idle_time;
  released_.notify_all();
}

std::optional<std::chrono::milliseconds> ModelCache::time_left(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second->idle_time.count() == 0) return std::nullopt;
  const Entry& entry = *found->second;
  return entry.holders > 0 ? entry.idle_time
                           : std::chrono::ceil<std::chrono::milliseconds>(entry.expiry() - Clock::now());
}

ModelCache::Clock::time_point ModelCache::Entry::expiry() const {
  return holders > 0 || idle_time.count() == 0 ? Clock::time_point::max() : last_used + idle_time;
}

void ModelCache::forget(const std::string& name, const Model& model) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry != entries_.end() && entry->second->is_loaded() && entry->second->model.get() == model)
    entries_.erase(entry);
}

void ModelCache::forget_all() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [](const auto& entry) { return entry.second->is_loaded(); });
  released_.notify_all();
}

void ModelCache::release(Entry& entry) {
  const std::scoped_lock lock(mutex_);
  --entry.holders;
  entry.last_used = Clock::now();
  released_.notify_all();
}

// The last model stays whatever the budget, or every request would load it again.
void ModelCache::tidy() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const auto oldest = longest_unused();
    const bool has_unused = oldest != entries_.end();
    const auto first = std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second->expiry(); });
    const auto expiry = first == entries_.end() ? Clock::time_point::max() : first->second->expiry();
    const auto unwanted = std::ranges::find_if(
        entries_, [](const auto& entry) { return entry.second->is_unwanted && entry.second->holders == 0; });
    if (unwanted != entries_.end()) {
      drop(unwanted, lock);
    } else if (Clock::now() >= expiry) {
      drop(first, lock);
    } else if (has_unused && entries_.size() > 1 && exceeds_budget(0)) {
      drop(oldest, lock);
    } else if (expiry != Clock::time_point::max()) {
      released_.wait_until(lock, expiry);
    } else {
      released_.wait(lock);
    }
  }
}

ModelCache::Entries::iterator ModelCache::longest_unused(bool with_place) {
  auto oldest = entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second->holders > 0 || (with_place && !entry->second->has_place)) continue;
    if (oldest == entries_.end() || entry->second->last_used < oldest->second->last_used) oldest = entry;
  }
  return oldest;
}

bool ModelCache::exceeds_budget(std::size_t more_bytes) const {
  return options_.budget > 0 && options_.memory_in_use() + more_bytes > options_.budget;
}

// Unmapping gigabytes takes a while, so others may use the cache meanwhile.
void ModelCache::drop(Entries::iterator entry, std::unique_lock<std::mutex>& lock) {
  std::shared_future<Model> model = std::move(entry->second->model);
  entries_.erase(entry);
  lock.unlock();
  model = {};
  trim_heap();  // A vocabulary is many small blocks, which the allocator would keep.
  lock.lock();
}

}  // namespace myna
