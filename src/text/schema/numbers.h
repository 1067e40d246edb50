#pragma once

#include <string>

#include "text/schema/language.h"

// Sets of numbers, as their texts in decimal without an exponent.
namespace myna::schema {

// What is written where there are bounds: no "-0", and few enough digits that a double keeps a fraction on its side.
const Language& plain_numbers(bool with_fractions);

struct Bound {
  std::string number;  // In decimal, without an exponent or needless zeros.
  int side;            // +1 for the numbers above it, -1 for those below.
  bool is_exclusive;
};

// These two say nothing of a text that is not a number.
Language numbers_within(const Bound& bound, Budget& budget);
Language multiples_of(const std::string& number, Budget& budget);

}  // namespace myna::schema
