#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

namespace myna::jinja {

// Reads tokens in order, and the expressions that they form.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view source) : tokens_(tokenize(source)) {}

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();

  // `word` is a name or a symbol.
  bool at(std::string_view word, std::size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  Value expect_name();
  [[noreturn]] void reject(std::string_view expected) const;

  // One level of the grammar's recursion, which is limited.
  class Level {
   public:
    explicit Level(ExpressionParser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    int& depth_;
  };

  Expression expression();

  // One expression, or several with commas between them. A loop's header has no conditionals: its `if` is its own.
  Expression expressions() { return tuple_of(&ExpressionParser::expression); }
  Expression loop_source() { return tuple_of(&ExpressionParser::disjunction); }
  Expression target() { return tuple_of(&ExpressionParser::single_target); }

  // The filters of a block. The first one has a bar before it in a `set`, and none in a `filter`.
  Expression block_filters(bool starts_with_name);

 private:
  using Rule = Expression (ExpressionParser::*)();

  template <class... Operands>
  Expression node(Expression::Kind kind, const Value& value, Operands... operands) const;
  void add_operand(Expression& parent, Expression operand) const;

  Expression tuple_of(Rule element);
  Expression single_target();
  Expression disjunction();
  Expression conjunction();
  Expression negation();
  Expression comparison();
  Expression arithmetic(std::size_t level);
  Expression signed_value();
  Expression primary();
  Expression number();
  Expression collection(Expression::Kind kind, std::string_view close);
  Expression with_suffixes(Expression subject);
  Expression subscript(Expression owner);
  Expression with_filters(Expression subject);
  Expression filter(Expression subject);
  Expression test(Expression subject);
  void add_arguments(Expression& call);

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace myna::jinja
