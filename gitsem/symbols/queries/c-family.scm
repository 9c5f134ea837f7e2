; What C and C++ have in common.

(compound_statement) @opaque
(struct_specifier name: (_) @name body: (_)) @class
(union_specifier name: (_) @name body: (_)) @class
(enum_specifier name: (_) @name body: (_)) @constant
(type_definition declarator: [
  (type_identifier) @name
  (pointer_declarator declarator: (type_identifier) @name)]) @constant
(preproc_def name: (_) @name) @variable
(preproc_function_def name: (_) @name) @variable
(field_declaration declarator: [
  (field_identifier) @name
  (pointer_declarator declarator: (field_identifier) @name)]) @constant
(declaration declarator: (identifier) @name) @variable
; Each pattern that names `declaration` adds 10 ms to compiling the query for C++.
(_ declarator: (init_declarator declarator: [(identifier) @name (_ declarator: (identifier) @name)]))
  @constant
((_ declarator: [
  (function_declarator declarator: [(identifier) (field_identifier)] @name)
  (_ (function_declarator declarator: [(identifier) (field_identifier)] @name))]) @prototype
  (#match? @prototype ";$"))
(function_definition declarator: [
  (function_declarator declarator: (_) @name)
  (_ (function_declarator declarator: (_) @name))
  (_ (_ (function_declarator declarator: (_) @name)))]) @function

; Links

[(identifier) (type_identifier)] @name
(preproc_include path: [(string_literal) (system_lib_string)] @module @all)
(preproc_params) @skip

(field_expression argument: (_) @receiver field: (_) @to) @through
(call_expression function: (_) @to arguments: (_) @arguments) @through
(struct_specifier name: (_) @to !body) @through

(parameter_list) @parameters
((parameter_declaration) @required (#not-eq? @required "void"))
"..." @rest

(function_definition) @block
(enumerator name: (_) @local)
(function_definition declarator: [
  (_ (parameter_list (_ declarator: [(identifier) @local (_ (identifier) @local)])))
  (_ (_ (parameter_list (_ declarator: [(identifier) @local (_ (identifier) @local)]))))])
(parameter_declaration declarator: [(identifier) @label (_ (identifier) @label)])
(declaration declarator: [
  (identifier) @local
  (_ declarator: [(identifier) @local (_ declarator: (identifier) @local)])])

(parameter_declaration type: (_) @type declarator: [(identifier) @typed (_ (identifier) @typed)])
(field_declaration type: (_) @type
  declarator: [(field_identifier) @typed (_ (field_identifier) @typed)])
(declaration type: (_) @type declarator: [
  (identifier) @typed
  (_ declarator: [(identifier) @typed (_ declarator: (identifier) @typed)])])
