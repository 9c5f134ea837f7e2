(class_definition name: (_) @name) @class
(function_definition name: (_) @name) @function
(expression_statement (augmented_assignment left: (identifier) @name)) @variable
(expression_statement (assignment left: [
  (identifier) @name
  (pattern_list (identifier) @name)
  (tuple_pattern (identifier) @name)])) @variable
((expression_statement (assignment left: (identifier) @name)) @constant
  (#match? @name "^_?[A-Z]"))

; Links

(identifier) @name
[(import_statement) (import_from_statement) (future_import_statement)] @skip
(import_statement name: (dotted_name . (identifier) @module))
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))
(import_from_statement module_name: (_) @module name: (dotted_name) @imported)
(import_from_statement
  module_name: (_) @module
  name: (aliased_import name: (_) @imported alias: (_) @alias))
(import_from_statement module_name: (_) @module (wildcard_import) @all)

(attribute object: (_) @receiver attribute: (_) @to) @through
(call function: (_) @to) @through
(call function: (_) @to arguments: (argument_list) @arguments) @through
(type (_) @to) @through
(binary_operator left: (_) @to right: (none)) @through
(await (_) @to) @through
(class_definition superclasses: (argument_list [(identifier) (attribute) (call)] @base))
(class_definition superclasses: (argument_list (subscript value: (_) @base)))
(keyword_argument name: (_) @keyword)
(argument_list [(list_splat) (dictionary_splat)] @spread)

(parameters) @parameters
(parameters (identifier) @required @local)
(typed_parameter . (identifier) @required @local)
(parameters (default_parameter name: (_) @optional @local))
(typed_default_parameter name: (_) @optional @local)
(list_splat_pattern (identifier) @rest @local)
(dictionary_splat_pattern (identifier) @keywords @local)
(keyword_separator) @star
((parameters . [(identifier) @self (typed_parameter . (identifier) @self)])
  (#any-of? @self "self" "cls"))

[(function_definition) (lambda) (list_comprehension) (set_comprehension)
 (dictionary_comprehension) (generator_expression)] @block
(function_definition name: (_) @local.outer)
(class_definition name: (_) @local)
(lambda_parameters [(identifier) @local (default_parameter name: (_) @local)])
(assignment left: (identifier) @local)
(for_statement left: (identifier) @local)
(for_in_clause left: (identifier) @local)
(named_expression name: (_) @local)
(pattern_list (identifier) @local)
(tuple_pattern (identifier) @local)
(as_pattern_target (identifier) @local)
((assignment left: [
  (attribute object: (identifier) @_self attribute: (_) @field)
  (pattern_list (attribute object: (identifier) @_self attribute: (_) @field))
  (tuple_pattern (attribute object: (identifier) @_self attribute: (_) @field))])
  (#eq? @_self "self"))

(assignment left: [(identifier) @typed (attribute attribute: (_) @typed)]
  right: [(call) (identifier) (await)] @type)
(assignment left: [(identifier) @typed (attribute attribute: (_) @typed)] type: (_) @type)
(typed_parameter . (identifier) @typed type: (_) @type)
(typed_default_parameter name: (_) @typed type: (_) @type)
(function_definition name: (_) @typed return_type: (_) @type)
