(class name: (_) @name) @scope
(module name: (_) @name) @scope
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(assignment left: (constant) @name) @constant
(do_block (body_statement (method name: (_) @name) @prototype))
(do_block (body_statement (assignment left: (constant) @name) @variable))

; Links

[(identifier) (constant)] @name
(identifier) @to @through @called
(scope_resolution scope: (_) @receiver name: (_) @to) @through
(call receiver: (_)? @receiver method: (_) @to arguments: (_)? @arguments) @through
((call receiver: (_) @to method: (_) @label arguments: (_)? @arguments) @through @called
  (#eq? @label "new"))
(superclass (_) @base)
((call !receiver method: (_) @_mixin arguments: (argument_list (_) @base))
  (#any-of? @_mixin "include" "extend" "prepend"))
(singleton_method object: (_) @variant)
(argument_list (pair key: (hash_key_symbol) @keyword))
(argument_list [(splat_argument) (hash_splat_argument) (forward_argument)] @spread)
(block_argument) @aside

(method_parameters) @parameters
(method_parameters (identifier) @required @local)
(optional_parameter name: (_) @optional @local)
(keyword_parameter name: (_) @named.required @local !value)
(keyword_parameter name: (_) @named.optional @local value: (_))
[(splat_parameter) (forward_parameter)] @rest
(hash_splat_parameter) @keywords

[(method) (singleton_method) (block) (do_block) (lambda)] @block
(assignment left: (identifier) @local)
(operator_assignment left: (identifier) @local)
(left_assignment_list (identifier) @local)
(block_parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(splat_parameter name: (_) @local)
(hash_splat_parameter name: (_) @local)
(block_parameter name: (_) @local)
(exception_variable (identifier) @local)
(alias name: (_) @field)
((call method: (_) @_maker arguments: (argument_list (simple_symbol) @field))
  (#match? @_maker "^(attr_reader|attr_accessor|alias_method|define_method|def_delegators?)$"))

(assignment left: (identifier) @typed right: (call) @type)
