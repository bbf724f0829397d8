"""Running ONNX, LiteRT and CTranslate2 exports on raw text, without TensorFlow.

Their models take ids. These modules do in plain Python what a SavedModel does around its model in
the graph, and tests hold the two equal.
"""
