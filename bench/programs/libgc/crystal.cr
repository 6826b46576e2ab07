# Trees, strings and a hash table, in fibers, with weak references and finalizers. Its one argument
# is the scale.
require "weak_ref"

def scaled(count : Int32) : Int32
  (count * ARGV[0].to_f).to_i + 1
end

class Tree
  @left : Tree?
  @right : Tree?

  def initialize(depth : Int32)
    @left, @right = Tree.new(depth - 1), Tree.new(depth - 1) if depth > 0
  end

  def nodes : Int32
    1 + (@left.try(&.nodes) || 0) + (@right.try(&.nodes) || 0)
  end
end

class Watched
  class_getter finalized : Int32 = 0
  class_getter whole : Bool = true

  def initialize(@tag : String)
  end

  def finalize : Nil
    @@finalized += 1
    @@whole &&= @tag.starts_with?("dropped")
  end
end

# While a fiber is parked, only its stack holds its table.
def work(seed : Int32) : Int64
  table = {} of Int32 => {String, Tree}
  scaled(12_000).times.sum(0_i64) do |i|
    table[i % 500] = {"user#{i * seed}" * 3, Tree.new(4)}
    Fiber.yield if i % 50 == 0
    name, kin = table[i // 2 % 500]
    name.split('r').size + name.size + kin.nodes + Tree.new(5).nodes
  end
end

lasting = Array.new(scaled(200)) { Tree.new(11) }
results = Channel(Int64).new
16.times { |seed| spawn { results.send(work(seed)) } }
puts "sums #{Array.new(16) { results.receive }.sort}"

# A conservative collector may keep any few of these, so only "most" is printed.
held = Array.new(100) { |i| Watched.new("held #{i}") }
to_held = held.map { |object| WeakRef.new(object) }
to_dropped = Array.new(1000) { |i| WeakRef.new(Watched.new("dropped #{i}")) }
until Watched.finalized > 500
  GC.collect
end
puts "most finalized, and whole #{Watched.whole}"
puts "most cleared #{to_dropped.count(&.value) < 500}"
puts "held #{held.zip(to_held).count { |object, weak| object.same?(weak.value) }}"
puts "lasting #{lasting.sum(&.nodes)}"
