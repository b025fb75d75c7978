#include "stepper.h"

#include <algorithm>
#include <stdexcept>

static void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

static void require_tokens(const std::vector<int>& tokens, const Stack& stack) {
  for (int token : tokens) require(0 <= token && token < stack.embedding.tokens, "no such token");
}

static const Kernels& kernels_named(std::string_view name) {
  for (auto* kernels = available_kernels(); *kernels; ++kernels)
    if ((*kernels)->name == name) return **kernels;
  throw std::invalid_argument("no such kernels");
}

static std::vector<int> sorted_with_sentinel(std::vector<int> tokens) {
  tokens.push_back(-1);  // so that there is a last
  std::ranges::sort(tokens);
  return tokens;
}

Stepper::Stepper(const Model& model, std::string_view name, long threads,
                 std::vector<int> unwritable)
    : model(model),
      kernels(kernels_named(name)),
      pool(std::clamp(threads, 1L, 1024L)),
      network(model, kernels, pool),
      output(model, kernels, pool, sorted_with_sentinel(std::move(unwritable))),
      cache(model.decoder.layers.size() * network.pairs()) {}

void Stepper::admit(const std::vector<std::vector<int>>& sources) {
  long total = 0, longest = 0;
  for (const auto& source : sources) {
    require(!source.empty() && std::ssize(source) <= model.longest, "a source has a wrong length");
    require_tokens(source, model.encoder);
    total += source.size();
    longest = std::max<long>(longest, source.size());
  }
  is_prepared = has_stepped = false;
  cache.reserve(total);
  places.reserve(total);
  network.reserve(total, longest);
  batch.clear();
  Pair** next = places;
  for (const auto& source : sources) {
    Cache::Text text = Cache::EMPTY;
    for (size_t i = 0; i < source.size(); ++i) text = cache.extend(text);
    rows.push_back({text, Cache::EMPTY});
    const Places sentence = locate(text, next);
    for (long position = 0; int token : source)
      batch.push_back({token, position++, sentence, {}, nullptr});
  }
  network.encode(batch);
  prepare_step();
}

void Stepper::step(const std::vector<int>& tokens, std::map<long, Choice>& choices, long best) {
  require(tokens.size() == rows.size(), "each row needs one token");
  require(best >= 0, "best is negative");
  require_tokens(tokens, model.decoder);
  for (const Row& row : rows) require(cache.length(row.target) < model.longest, "a row is full");
  best = std::min(best, model.decoder.embedding.tokens);
  if (!is_prepared || best > most_best) {
    most_best = std::max(most_best, best);
    prepare_step();
  }
  row_choices.assign(rows.size(), nullptr);
  for (auto& [row, choice] : choices) {
    require(0 <= row && row < std::ssize(rows), "no such row");
    require(choice.wanted.size() == choice.wanted_scores.size(), "no room for the wanted scores");
    require_tokens(choice.wanted, model.decoder);
    std::ranges::sort(choice.banned);
    if (choice.allowed) std::ranges::sort(*choice.allowed);
    row_choices[row] = &choice;
  }

  is_prepared = false;
  batch.clear();
  Pair** next = places;
  float* next_seen = seen;
  for (size_t i = 0; i < rows.size(); ++i) {
    Row& row = rows[i];
    const bool is_sibling = i > 0 && row.source == rows[i - 1].source;
    const Places source = is_sibling ? batch.back().source : locate(row.source, next);
    const long position = cache.length(row.target);
    row.target = cache.extend(row.target);
    batch.push_back({tokens[i], position, locate(row.target, next), source, next_seen});
    next_seen = std::fill_n(next_seen, model.decoder.layers.size() * source.size(), 0.0f);
  }
  output.choose(network.decode(batch), row_choices, best);
  has_stepped = true;
}

void Stepper::reorder(const std::vector<long>& parents) {
  for (long parent : parents) require(0 <= parent && parent < std::ssize(rows), "no such row");
  is_prepared = false;
  spare_rows.clear();
  for (long parent : parents) spare_rows.push_back(rows[parent]);
  for (const Row& row : spare_rows) cache.hold(row.source), cache.hold(row.target);
  for (const Row& row : rows) cache.release(row.source), cache.release(row.target);
  rows.swap(spare_rows);
  prepare_step();
}

std::span<const float> Stepper::cross_attention(long row) const {
  require(has_stepped && 0 <= row && row < std::ssize(batch), "no such row in the last step");
  return {batch[row].seen, model.decoder.layers.size() * batch[row].source.size()};
}

void Stepper::prepare_step() {
  has_stepped = false;
  long total = 0, sources = 0, longest = 0;
  for (const Row& row : rows) {
    const long source = cache.length(row.source), target = cache.length(row.target) + 1;
    total += source + target;
    sources += source;
    longest = std::max({longest, source, target});
  }
  cache.reserve(rows.size());
  places.reserve(total);
  seen.reserve(model.decoder.layers.size() * sources);
  network.reserve(rows.size(), longest);
  output.reserve(rows.size(), most_best);
  batch.reserve(rows.size());
  row_choices.reserve(rows.size());
  is_prepared = true;
}

Places Stepper::locate(Cache::Text text, Pair**& next) const {
  const Places found(next, cache.length(text));
  cache.locate(text, next);
  next += found.size();
  return found;
}
