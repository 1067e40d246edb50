// A pickle is a program for a stack machine. The instructions have the names that Python's pickletools gives them.

#include "formats/pytorch/pickle.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace myna {
namespace {

using Kind = PickleValue::Kind;
using Items = std::vector<const PickleValue*>;

// A tensor takes about 30 instructions, and an instruction at most about 100 bytes of memory.
constexpr std::size_t kMaxInstructions = 2'000'000;
constexpr std::string_view kWhat = "its pickle";

enum class Opcode : std::uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8A,
  long4 = 0x8B,
  short_binunicode = 0x8C,
  binunicode8 = 0x8D,
  binbytes8 = 0x8E,
  empty_set = 0x8F,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

// The bytes are in two's complement, least significant first.
PickleValue long_integer(std::string_view bytes) {
  if (bytes.size() > sizeof(std::int64_t)) return {};
  std::int64_t value = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0 ? -1 : 0;
  std::ranges::copy(bytes, reinterpret_cast<char*>(&value));
  return {.kind = Kind::integer, .integer = value};
}

class Unpickler {
 public:
  Unpickler(ByteReader& reader, std::string_view file_name, std::deque<PickleValue>& values)
      : reader_(reader), file_name_(file_name), values_(values) {}

  const PickleValue* run() {
    while (true) {
      count_instructions(1);
      const auto opcode = static_cast<Opcode>(read<std::uint8_t>());
      if (opcode == Opcode::stop) return pop();
      step(opcode);
    }
  }

 private:
  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto: reader_.number_within<std::uint8_t>(2, 5, "its pickle protocol"); break;
      case Opcode::frame: read<std::uint64_t>(); break;  // Frames only help a reader to buffer.
      case Opcode::mark: marks_.push_back(stack_.size()); break;
      case Opcode::pop: pop(); break;
      case Opcode::pop_mark: pop_to_mark(); break;

      case Opcode::binput: memo_[read<std::uint8_t>()] = &top(); break;
      case Opcode::long_binput: memo_[read<std::uint32_t>()] = &top(); break;
      case Opcode::memoize: memo_.insert_or_assign(memo_.size(), &top()); break;
      case Opcode::binget: recall(read<std::uint8_t>()); break;
      case Opcode::long_binget: recall(read<std::uint32_t>()); break;

      case Opcode::none: push({.kind = Kind::none}); break;
      case Opcode::newfalse: push_integer(0); break;
      case Opcode::newtrue: push_integer(1); break;
      case Opcode::binint1: push_integer(read<std::uint8_t>()); break;
      case Opcode::binint2: push_integer(read<std::uint16_t>()); break;
      case Opcode::binint: push_integer(read<std::int32_t>()); break;
      case Opcode::long1: push(long_integer(read_counted<std::uint8_t>())); break;
      case Opcode::long4: push(long_integer(read_counted<std::uint32_t>())); break;
      case Opcode::binfloat: push({.kind = Kind::real, .real = read_big_endian_double()}); break;

      case Opcode::short_binstring:
      case Opcode::short_binunicode: push_string(read_counted<std::uint8_t>()); break;
      case Opcode::binstring:
      case Opcode::binunicode: push_string(read_counted<std::uint32_t>()); break;
      case Opcode::binunicode8: push_string(read_counted<std::uint64_t>()); break;
      case Opcode::short_binbytes: push({.text = read_counted<std::uint8_t>()}); break;
      case Opcode::binbytes: push({.text = read_counted<std::uint32_t>()}); break;
      case Opcode::binbytes8:
      case Opcode::bytearray8: push({.text = read_counted<std::uint64_t>()}); break;

      case Opcode::empty_list:
      case Opcode::empty_set:
      case Opcode::empty_tuple: push({.kind = Kind::sequence}); break;
      case Opcode::tuple1: push({.kind = Kind::sequence, .items = pop_several(1)}); break;
      case Opcode::tuple2: push({.kind = Kind::sequence, .items = pop_several(2)}); break;
      case Opcode::tuple3: push({.kind = Kind::sequence, .items = pop_several(3)}); break;
      case Opcode::frozenset:
      case Opcode::tuple: push({.kind = Kind::sequence, .items = pop_to_mark()}); break;
      case Opcode::append: add_items(Kind::sequence, pop_several(1)); break;
      case Opcode::additems:
      case Opcode::appends: add_items(Kind::sequence, pop_to_mark()); break;
      case Opcode::empty_dict: push({.kind = Kind::dictionary}); break;
      case Opcode::setitem: add_items(Kind::dictionary, pop_several(2)); break;
      case Opcode::setitems: add_items(Kind::dictionary, pop_to_mark()); break;

      case Opcode::global: read_global(); break;
      case Opcode::stack_global: pop_global(); break;
      case Opcode::newobj_ex: pop(); [[fallthrough]];  // The keyword arguments are dropped.
      case Opcode::newobj:
      case Opcode::reduce: record_call(); break;
      case Opcode::build: pop(); break;
      case Opcode::binpersid: push({.kind = Kind::reference, .items = pop_several(1)}); break;
      default:
        fail("{} is damaged: its pickle has the unknown instruction {:#04x}", file_name_, fmt::underlying(opcode));
    }
  }

  void count_instructions(std::size_t count) {
    instructions_ += count;
    require(instructions_ <= kMaxInstructions, "{}: its pickle has more than the limit of {} instructions", file_name_,
            kMaxInstructions);
  }

  void expect(bool holds, std::string_view otherwise) const {
    require(holds, "{} is damaged: its pickle {}", file_name_, otherwise);
  }

  template <class Number>
  Number read() {
    return reader_.number<Number>(kWhat);
  }

  template <class Length>
  std::string_view read_counted() {
    return reader_.text(read<Length>(), kWhat);
  }

  double read_big_endian_double() { return std::bit_cast<double>(__builtin_bswap64(read<std::uint64_t>())); }

  std::string_view read_line() {
    const std::string_view rest = as_text(reader_.rest());
    const std::size_t length = std::min(rest.find('\n'), rest.size());
    return reader_.text(length + 1, kWhat).substr(0, length);
  }

  void push(PickleValue value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_integer(std::int64_t value) { push({.kind = Kind::integer, .integer = value}); }
  void push_string(std::string_view text) { push({.kind = Kind::string, .text = text}); }

  // An instruction may take only what was pushed since the last mark.
  void expect_values(std::size_t count) const {
    expect(stack_.size() >= count + (marks_.empty() ? 0 : marks_.back()), "takes a value from an empty stack");
  }

  PickleValue& top() {
    expect_values(1);
    return *stack_.back();
  }

  const PickleValue* pop() { return pop_several(1).front(); }

  Items pop_several(std::size_t count) {
    expect_values(count);
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    expect(!marks_.empty(), "closes a list that it has not opened");
    Items items = pop_several(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void recall(std::size_t key) {
    const auto found = memo_.find(key);
    expect(found != memo_.end(), "recalls a value that it has not stored");
    stack_.push_back(found->second);
  }

  void add_items(Kind kind, const Items& items) {
    PickleValue& container = top();
    if (container.kind == Kind::call) container = {.kind = kind};  // Its class derives from list or dict.
    expect(container.kind == kind, "adds items to a value that cannot hold them");
    expect(kind != Kind::dictionary || items.size() % 2 == 0, "has a key without a value");
    container.items.insert(container.items.end(), items.begin(), items.end());
  }

  void read_global() {
    const std::string_view module = read_line();
    push({.kind = Kind::global, .text = read_line(), .module = module});
  }

  void pop_global() {
    const Items names = pop_several(2);
    push({.kind = Kind::global, .text = names[1]->text, .module = names[0]->text});
  }

  void record_call() {
    const Items call = pop_several(2);
    expect(call[1]->kind == Kind::sequence, "has a call without arguments");
    if (!call[0]->is_global("collections", "OrderedDict")) return push({.kind = Kind::call, .items = call});

    // Python 2 passed the pairs as an argument, whereas Python 3 sets them afterwards.
    push({.kind = Kind::dictionary});
    if (call[1]->items.empty()) return;
    for (const PickleValue* pair : call[1]->items.front()->items) {
      count_instructions(1 + pair->items.size());
      add_items(Kind::dictionary, pair->items);
    }
  }

  ByteReader& reader_;
  std::string_view file_name_;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<std::size_t> marks_;  // Heights of the stack.
  std::map<std::size_t, PickleValue*> memo_;
  std::size_t instructions_ = 0;
};

}  // namespace

Pickle::Pickle(ByteReader& reader, std::string_view file_name) : root_(Unpickler(reader, file_name, values_).run()) {}

}  // namespace myna
