#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace atajo {

template <typename Signature>
class FunctionRef;

/// A borrowed callable, for parameters: C++26's std::function_ref. It allocates nothing.
template <typename Return, typename... Arguments>
class FunctionRef<Return(Arguments...)> {
 public:
  template <typename Function>
    requires std::is_invocable_r_v<Return, const Function&, Arguments...>
  FunctionRef(const Function& function)
      : function_(std::addressof(function)), call_([](const void* erased, Arguments... arguments) -> Return {
          return (*static_cast<const Function*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  Return operator()(Arguments... arguments) const { return call_(function_, std::forward<Arguments>(arguments)...); }

 private:
  const void* function_;
  Return (*call_)(const void*, Arguments...);
};

}  // namespace atajo
