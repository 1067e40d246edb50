#include "nn/decoder_stack.h"

#include <algorithm>

namespace myna {

void BatchTables::clear() {
  positions.clear();
  for (Group& group : groups) {
    group.paged.clear();
    group.page_copies.clear();
  }
  recurrences.clear();
}

int StackBatch::add(Ops& ops, SequenceState& state, int tokens) {
  const int first_row = rows();
  StatePool& pool = *state.pool_;
  if (pool.layout().is_recurrent) {
    auto& recurrent = state.recurrent_;
    const int before = recurrent ? recurrent->number : -1;
    if (recurrent.use_count() != 1) recurrent = pool.new_state(ops, before);
    tables_.recurrences.push_back({{first_row, tokens}, {before, recurrent->number}});
    recurrent_.push_back({first_row, tokens, recurrent->values.data});
  }
  add_to_pages(ops, state, tokens);
  return first_row;
}

void StackBatch::add_to_pages(Ops& ops, SequenceState& state, int tokens) {
  state.forget();
  tables_.groups.resize(state.groups_.size());
  for (std::size_t i = 0; i < state.groups_.size(); ++i) {
    if (const auto copy = state.groups_[i].pages.extend(ops, tokens)) tables_.groups[i].page_copies.push_back(*copy);
  }
  add_page_tables(state, tokens);
  for (int i = 0; i < tokens; ++i) tables_.positions.push_back(state.length_++);
}

void StackBatch::add_reader(const SequenceState& state) {
  tables_.groups.resize(state.groups_.size());
  add_page_tables(state, 1);
  tables_.positions.push_back(state.length_);
}

void StackBatch::add_page_tables(const SequenceState& state, int rows) {
  pool_ = state.pool_.get();
  for (std::size_t i = 0; i < state.groups_.size(); ++i) {
    tables_.groups[i].form = pool_->layout().groups[i].form;
    tables_.groups[i].paged.add(state.groups_[i].pages, rows);
  }
}

void StackBatch::clear() {
  tables_.clear();
  recurrent_.clear();
}

void StackBatch::follow(Ops& ops, const BatchTables& tables, StatePool& pool) {
  pool_ = &pool;
  tables_.positions = tables.positions;
  tables_.groups.resize(pool.layout().groups.size());
  for (int i = 0; i < std::ssize(tables_.groups); ++i) {
    tables_.groups[i] = *std::ranges::find(tables.groups, pool.layout().groups[i].form, &BatchTables::Group::form);
    for (const CacheCopy copy : tables_.groups[i].page_copies) pool.pages(i)->copy_page(ops, copy);
  }
  recurrent_.clear();
  for (const auto& [rows, state] : tables.recurrences)
    recurrent_.push_back({rows.first_row, rows.rows, pool.copy_state(ops, state).data});
}

StackBatch StackBatch::readers_of(std::span<const int> rows) const {
  StackBatch readers;
  readers.pool_ = pool_;
  for (const int row : rows) readers.tables_.positions.push_back(tables_.positions[row]);
  for (const BatchTables::Group& group : tables_.groups) {
    PagedBatchBuilder& paged = readers.tables_.groups.emplace_back(BatchTables::Group{group.form}).paged;
    paged.pages = group.paged.pages;
    for (const PagedSequence& sequence : group.paged.sequences) {
      const auto before = [&](int row) { return static_cast<int>(std::ranges::lower_bound(rows, row) - rows.begin()); };
      const int first = before(sequence.first_row), end = before(sequence.first_row + sequence.rows);
      if (end > first) paged.sequences.push_back({first, end - first, sequence.length, sequence.first_page});
    }
  }
  return readers;
}

void StackBatch::run(Ops& ops, const DecoderStack& stack, std::span<const Sublayer> sublayers, Tensor x,
                     const StackTaps& taps) const {
  const ScratchScope scratch(ops);
  const auto positions = ops.upload_table(tables_.positions);
  std::vector<Tensor> angles;
  angles.reserve(stack.rotaries.size());
  for (const Rotary& rotary : stack.rotaries) angles.push_back(ops.rotary_angles(rotary, positions));
  std::vector<StackContext::Group> groups(stack.state.groups.size());
  for (int i = 0; i < std::ssize(groups); ++i) {
    if (stack.state.groups[i].layers > 0) groups[i] = {pool_->pages(i).get(), tables_.groups[i].paged.upload(ops)};
  }

  const int width = x.columns - stack.carried_width;
  const StackContext context{groups, ops.upload_table(recurrent_), angles, tables_.positions,
                             x.slice_columns(width, stack.carried_width)};
  const Tensor residual = x.slice_columns(0, width);
  for (int index = 0; index <= std::ssize(sublayers); ++index) {
    for (int tap = 0; tap < std::ssize(taps.sublayers); ++tap) {
      if (taps.sublayers[tap] == index) ops.copy(residual, taps.copies.slice_columns(tap * width, width));
    }
    const ScratchScope temporaries(ops);
    if (index < std::ssize(sublayers)) sublayers[index](ops, context, residual);
  }
}

void DecoderStack::operator()(Ops& ops, const StackBatch& batch, Tensor x, const StackTaps& taps) const {
  if (!taps.wanted_rows || std::ssize(*taps.wanted_rows) == x.rows) return batch.run(ops, *this, sublayers, x, taps);
  const std::size_t writing = std::min<std::size_t>(writing_sublayers, sublayers.size());
  batch.run(ops, *this, std::span(sublayers).first(writing), x, {});
  if (taps.wanted_rows->empty()) return;

  const ScratchScope scratch(ops);
  const Tensor wanted = ops.gather_rows(x, ops.upload_table(*taps.wanted_rows));
  batch.readers_of(*taps.wanted_rows).run(ops, *this, std::span(sublayers).subspan(writing), wanted, {});
  ops.copy(wanted, x.slice_rows(0, wanted.rows));
}

}  // namespace myna
