#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "documents/document.h"

// How a run of blocks becomes chapters.
namespace myna {

// A heading or a name on one line: "Chapter 1: The Storm".
std::string title_from(std::string_view heading);

// Cuts at the highest level that has several headings, or lower where those only name the parts of a book. A single
// heading above that level is the title, unless `details` has one.
Document divide_at_headings(BookDetails details, std::vector<TextBlock> blocks);

// Moves each chapter's notes to its end, or drops them. Then drops the chapters that have no text.
void settle_notes(Document& document, bool keeps_notes);

// All of the text, with a blank line after each block.
std::string running_text(const Document& document);

}  // namespace myna
