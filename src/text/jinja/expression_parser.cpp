#include "text/jinja/expression_parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "core/error.h"

namespace myna::jinja {
namespace {

using Kind = Expression::Kind;

constexpr int max_depth = 100;   // Of brackets and blocks.
constexpr int max_height = 400;  // Of an expression's tree, which a chain of operators also raises.

// From the loosest to the tightest. All group to the left, ** too.
constexpr std::array<std::array<std::string_view, 4>, 4> precedence = {
    {{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}};

}  // namespace

ExpressionParser::Level::Level(ExpressionParser& parser) : depth_(parser.depth_) {
  if (++depth_ > max_depth) fail_at(parser.peek().line, fmt::format("it nests more than {} levels deep", max_depth));
}

const Token& ExpressionParser::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool ExpressionParser::at(std::string_view word, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::name || token.kind == Token::Kind::symbol) && token.text == word;
}

bool ExpressionParser::accept(std::string_view word) {
  if (!at(word)) return false;
  next();
  return true;
}

void ExpressionParser::expect(std::string_view word) {
  if (!accept(word)) reject(fmt::format("'{}'", word));
}

Value ExpressionParser::expect_name() {
  if (peek().kind != Token::Kind::name) reject("a name");
  return Text(next().text);
}

void ExpressionParser::reject(std::string_view expected) const {
  const std::string_view text = peek().text;
  const std::string found = peek().kind == Token::Kind::end ? "the end of the template"
                                                            : fmt::format("'{:.40}'", text.substr(0, text.find('\n')));
  fail_at(peek().line, fmt::format("expected {}, found {}", expected, found));
}

template <class... Operands>
Expression ExpressionParser::node(Kind kind, const Value& value, Operands... operands) const {
  Expression parent{.kind = kind, .line = tokens_[std::min(position_, tokens_.size()) - 1].line, .value = value};
  (add_operand(parent, std::move(operands)), ...);
  return parent;
}

void ExpressionParser::add_operand(Expression& parent, Expression operand) const {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > max_height)
    fail_at(peek().line, fmt::format("an expression chains more than {} operations", max_height));
  parent.operands.push_back(std::move(operand));
}

Expression ExpressionParser::tuple_of(Rule element) {
  Expression first = (this->*element)();
  if (!at(",")) return first;
  Expression tuple = node(Kind::tuple, {}, std::move(first));
  while (accept(",") && !at(")") && !at("in") && peek().kind != Token::Kind::close)
    add_operand(tuple, (this->*element)());
  return tuple;
}

Expression ExpressionParser::single_target() {
  const Level level(*this);
  if (accept("(")) {
    Expression inner = target();
    expect(")");
    return inner;
  }
  Expression variable = node(Kind::variable, expect_name());
  return accept(".") ? node(Kind::attribute, expect_name(), std::move(variable)) : std::move(variable);
}

Expression ExpressionParser::expression() {
  const Level level(*this);
  Expression result = disjunction();
  while (accept("if")) {
    Expression condition = disjunction();
    Expression otherwise = accept("else") ? expression() : node(Kind::constant, {});
    result = node(Kind::conditional, {}, std::move(condition), std::move(result), std::move(otherwise));
  }
  return result;
}

Expression ExpressionParser::disjunction() {
  Expression result = conjunction();
  while (accept("or")) result = node(Kind::logical_or, {}, std::move(result), conjunction());
  return result;
}

Expression ExpressionParser::conjunction() {
  Expression result = negation();
  while (accept("and")) result = node(Kind::logical_and, {}, std::move(result), negation());
  return result;
}

Expression ExpressionParser::negation() {
  if (!accept("not")) return comparison();
  const Level level(*this);
  return node(Kind::logical_not, {}, negation());
}

Expression ExpressionParser::comparison() {
  constexpr std::array symbols = {"==", "!=", "<", "<=", ">", ">=", "in"};
  Expression chain = node(Kind::comparisons, {}, arithmetic(0));
  while (true) {
    const bool negated = at("not") && at("in", 1) && accept("not");
    if (std::ranges::none_of(symbols, [&](std::string_view symbol) { return at(symbol); })) break;
    const std::string_view symbol = next().text;
    Expression link = node(Kind::binary, {}, arithmetic(0));
    link.apply = find_operator(negated ? "not in" : symbol);
    add_operand(chain, std::move(link));
  }
  return std::move(chain.operands.size() == 1 ? chain.operands[0] : chain);
}

Expression ExpressionParser::arithmetic(std::size_t level) {
  if (level == precedence.size()) return with_filters(signed_value());
  Expression result = arithmetic(level + 1);
  while (std::ranges::any_of(precedence.at(level), [&](std::string_view symbol) { return at(symbol); })) {
    const BinaryOperator apply = find_operator(next().text);
    result = node(Kind::binary, {}, std::move(result), arithmetic(level + 1));
    result.apply = apply;
  }
  return result;
}

Expression ExpressionParser::signed_value() {
  if (!at("-") && !at("+")) return with_suffixes(primary());
  const Level level(*this);
  return next().text == "-" ? node(Kind::negative, {}, signed_value()) : signed_value();
}

Expression ExpressionParser::primary() {
  if (accept("true") || accept("True")) return node(Kind::constant, true);
  if (accept("false") || accept("False")) return node(Kind::constant, false);
  if (accept("none") || accept("None")) return node(Kind::constant, nullptr);
  if (accept("[")) return collection(Kind::list, "]");
  if (accept("{")) return collection(Kind::dict, "}");
  if (accept("(")) {
    Expression inner = at(")") ? node(Kind::tuple, {}) : expressions();
    expect(")");
    return inner;
  }
  if (peek().kind == Token::Kind::name) return node(Kind::variable, expect_name());
  if (peek().kind != Token::Kind::string) return number();
  Text text;
  while (peek().kind == Token::Kind::string) text.append(next().text);
  return node(Kind::constant, std::move(text));
}

Expression ExpressionParser::number() {
  const char *begin = peek().text.data(), *end = begin + peek().text.size();
  const auto finish = [&](std::from_chars_result result, const auto& number) {
    if (result.ec != std::errc() || result.ptr != end) reject("a number within range");
    next();
    return node(Kind::constant, number);
  };
  if (double real = 0; peek().kind == Token::Kind::real) return finish(std::from_chars(begin, end, real), real);
  if (peek().kind != Token::Kind::integer) reject("a value");
  const std::size_t prefix = std::string_view("xob").find(begin[1]);
  const int base = prefix == Text::npos ? 10 : std::array{16, 8, 2}.at(prefix);
  std::uint64_t whole = 0;
  return finish(std::from_chars(base == 10 ? begin : begin + 2, end, whole, base), whole);
}

Expression ExpressionParser::collection(Kind kind, std::string_view close) {
  Expression result = node(kind, {});
  while (!accept(close)) {
    add_operand(result, expression());
    if (kind == Kind::dict) {
      expect(":");
      add_operand(result, expression());
    }
    if (!at(close)) expect(",");
  }
  return result;
}

Expression ExpressionParser::with_suffixes(Expression subject) {
  while (true) {
    if (accept(".")) {
      subject = peek().kind == Token::Kind::integer ? node(Kind::item, {}, std::move(subject), number())
                                                    : node(Kind::attribute, expect_name(), std::move(subject));
    } else if (accept("[")) {
      subject = subscript(std::move(subject));
      expect("]");
    } else if (at("(")) {
      subject = node(Kind::call, {}, std::move(subject));
      add_arguments(subject);
    } else {
      return subject;
    }
  }
}

Expression ExpressionParser::subscript(Expression owner) {
  const auto bound = [&] { return at(":") || at("]") ? node(Kind::constant, nullptr) : expression(); };
  Expression start = at(":") ? bound() : expression();
  if (!accept(":")) return node(Kind::item, {}, std::move(owner), std::move(start));
  Expression stop = bound();
  accept(":");
  return node(Kind::slice, {}, std::move(owner), std::move(start), std::move(stop), bound());
}

Expression ExpressionParser::with_filters(Expression subject) {
  while (at("|") || at("is")) subject = next().text == "|" ? filter(std::move(subject)) : test(std::move(subject));
  return subject;
}

Expression ExpressionParser::block_filters(bool starts_with_name) {
  Expression subject = node(Kind::block_text, {});
  return with_filters(starts_with_name ? filter(std::move(subject)) : std::move(subject));
}

Expression ExpressionParser::filter(Expression subject) {
  Expression result = node(Kind::filter, expect_name(), std::move(subject));
  if (at("(")) add_arguments(result);
  return result;
}

Expression ExpressionParser::test(Expression subject) {
  const bool negated = accept("not");
  Expression result = node(Kind::test, expect_name(), std::move(subject));
  const bool at_value = at("[") || at("{") || (peek().kind != Token::Kind::symbol && peek().kind != Token::Kind::close);
  if (at("(")) {
    add_arguments(result);
  } else if (at_value && !at("else") && !at("or") && !at("and")) {
    add_operand(result, with_suffixes(primary()));
  }
  return negated ? node(Kind::logical_not, {}, std::move(result)) : std::move(result);
}

void ExpressionParser::add_arguments(Expression& call) {
  expect("(");
  while (!accept(")")) {
    if (at("*") || at("**")) {
      const Value stars = Text(next().text);
      add_operand(call, node(Kind::spread, stars, expression()));
    } else if (at("=", 1)) {
      const Value name = expect_name();
      next();
      add_operand(call, node(Kind::named, name, expression()));
    } else {
      add_operand(call, expression());
    }
    if (!at(")")) expect(",");
  }
}

}  // namespace myna::jinja
