// Binds the fields of one native message to those of a list of lean ones.
#pragma once

#include "ep3/plan.hpp"

namespace ackline::ep3 {

class MessageBinder {
 public:
  // A lean (bus) message in which a native (drop-copy) message's fields are looked up.
  struct Scope {
    From from = From::own;
    Layout* layout = nullptr;
    Path prefix;  // From the layout's root.
    const sdk::MessageDescriptor* type = nullptr;
  };
  struct Found {
    const Scope* scope = nullptr;
    Path path;  // From the layout's root.
  };

  // What is derived goes into spare slots of own.
  MessageBinder(Binder& binder, const sdk::MessageDescriptor& native, std::vector<Scope> scopes,
                Layout& own, std::vector<Derivation>& derivations)
      : binder_(binder),
        native_(native),
        scopes_(std::move(scopes)),
        own_(own),
        derivations_(derivations) {}

  void forbid(Path final_status) { final_status_ = std::move(final_status); }

  // The native field that Ackline calls name, if a derivation should set it.
  Path to_derive(std::string_view name, std::string_view input, Binder::Holds holds);
  Found input_of(const Path& field, std::string_view name);
  void derive_from_pairs(std::string_view name, std::string_view input, Derivation::Kind kind);
  void copy(const Path& field, const Found& found);
  // The caller puts the value at ref, in the field's own type.
  void set(const Path& field, Ref ref) { sources_[field] = {ref, nullptr, {}, field.back()}; }

  // Binds every field that has no source yet to the lean field of its name.
  std::vector<Step> steps(const sdk::FieldDescriptor* embedded_order = nullptr);

  // For a flat view, after steps().
  Locate locator();
  // Whether the view asked for a value that only the native bytes will hold.
  [[nodiscard]] bool view_needs_native() const noexcept { return view_needs_native_; }

 private:
  // Where a native field's value is, and its type there. With no path, it is derived.
  struct Source {
    Ref ref;
    Layout* layout = nullptr;
    Path path;
    const sdk::FieldDescriptor* type = nullptr;  // Null if a problem has been reported.
    bool encoded = false;                        // The slot holds the field's bytes and tags.
  };

  Found find(std::string_view name, bool mapped_only = false);
  Found find_by_name(const Path& field);
  bool is_gathered(const Path& field);
  Source& source_of(const Path& field);
  AppendField appender(const Path& field);
  Step step_for(const sdk::FieldDescriptor& field);
  Derivation& add_derivation(Derivation::Kind kind, Ref input);
  [[nodiscard]] bool in_final_status(const Path& path) const;
  void no_source(const Path& field, std::string_view name);

  Binder& binder_;
  const sdk::MessageDescriptor& native_;
  std::vector<Scope> scopes_;
  Layout& own_;
  std::vector<Derivation>& derivations_;
  Path final_status_;
  std::vector<Path> read_maps_;  // A derivation reads every entry, so they need no other check.
  std::map<Path, Source> sources_;
  bool view_needs_native_ = false;
};

}  // namespace ackline::ep3
